# KernelSynth, with TSMixup on two series in three, after Chronos (Ansari et al., 2024).
length: 1024
sources:
  - {generator: kernelsynth}
augmentations: {mixup: 0.667}
