"""The whole chain with the `gpu` preset, cut to fewer steps and, in proportion, fewer rows.

python benchmarks/gpu_run.py REFERENCES SUITE OUT STEPS
"""

import sys

from tsfoundry.hub.program import program
from tsfoundry.pretrain import run_chain
from tsfoundry.pretrain.chain import Chain
from tsfoundry.pretrain.evaluation.summary import print_scores

if __name__ == "__main__":
    reference, suite, out, steps = sys.argv[1:]
    whole = Chain.of("gpu")
    training = dict(whole.read_training())
    cut = {
        "num_series": whole.num_series * int(steps) // training["steps"],
        "training": training | {"steps": int(steps)},
    }
    with program():
        print_scores(run_chain("gpu", out, reference=reference, suite=suite, **cut).scores)
