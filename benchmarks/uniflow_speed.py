"""UniFlow's sampling rate on one core, by default and with 20 float32 steps of the same model.

python benchmarks/uniflow_speed.py MODEL [MODEL ...]
"""

import sys
from functools import partial

import torch
from regen_speed import rate
from threadpoolctl import threadpool_limits

from tsfoundry.corpus import UniFlow

torch.set_num_threads(1)
with threadpool_limits(1):
    for folder in sys.argv[1:]:
        model = UniFlow.from_pretrained(folder)
        for count, length in ((2048, model.config.window), (256, 256)):
            values, sample = count * model.num_variates * length, partial(model.sample, count, length)
            quick, slow = rate(values, sample), rate(values, partial(sample, steps=20, precision="fp32"))
            print(f"{folder}, {count} × {length}: {quick:,.0f} values/s against {slow:,.0f}, {quick / slow:.1f}×")
