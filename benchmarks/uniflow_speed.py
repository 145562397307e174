"""UniFlow's sampling rate on one core, by default and with 20 float32 steps of the same model.

python benchmarks/uniflow_speed.py MODEL [MODEL ...]
"""

import sys
from functools import partial

from timing import best_seconds, one_core

from tsfoundry.corpus import UniFlow

with one_core():
    for folder in sys.argv[1:]:
        model = UniFlow.from_pretrained(folder)
        for count, length in ((1024, model.config.window), (128, 128)):
            values, sample = count * model.num_variates * length, partial(model.sample, count, length)
            calls = sample, partial(sample, steps=20, precision="fp32")
            quick, slow = (values / best_seconds(call) for call in calls)
            print(f"{folder}, {count} × {length}: {quick:,.0f} values/s against {slow:,.0f}, {quick / slow:.1f}×")
