"""UniFlow's sampling rate on one core, by default and with 20 float32 steps of the same model.

python benchmarks/uniflow_speed.py MODEL [MODEL ...]
"""

import sys
import timeit
from functools import partial

import torch
from threadpoolctl import threadpool_limits

from tsfoundry.corpus import UniFlow

torch.set_num_threads(1)
with threadpool_limits(1):
    for folder in sys.argv[1:]:
        model = UniFlow.from_pretrained(folder)
        for count, length in ((1024, model.config.window), (128, 128)):
            values, sample = count * model.num_variates * length, partial(model.sample, count, length)
            calls = sample, partial(sample, steps=20, precision="fp32")
            quick, slow = (values / min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
            print(f"{folder}, {count} × {length}: {quick:,.0f} values/s against {slow:,.0f}, {quick / slow:.1f}×")
