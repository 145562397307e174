# The defaults of UniFlowConfig, which are sized for a CPU. Copy this file to keep settings of your own.
window: 24
