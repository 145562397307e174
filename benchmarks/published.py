"""Score a public model on GIFT-Eval's short tasks, beside its published CRPS.

    python benchmarks/published.py amazon/chronos-bolt-small DATA PUBLISHED.csv ROW

PUBLISHED.csv has the leaderboard's `task`, `model` and `crps`, and ROW is the model's name there.
"""

import sys
from dataclasses import replace

import pandas as pd

from tsfoundry.pretrain.evaluation.baselines import load_model
from tsfoundry.pretrain.evaluation.scoring import score_suite
from tsfoundry.pretrain.evaluation.suites import load_suite

if __name__ == "__main__":
    name, data, published, row = sys.argv[1:]
    suite = load_suite("gift-eval", data)
    short = replace(suite, tasks=[task for task in suite.tasks if task.task.endswith("/short")])
    scores = pd.concat(
        [score_suite({row: load_model(name)}, short), pd.read_csv(published)], keys=["ours", "published"]
    )
    table = scores[scores.model == row].set_index("task", append=True).crps.droplevel(1).unstack(0).dropna()
    table["difference"] = table.ours / table.published - 1
    print(table.to_string(formatters={"difference": "{:+.3%}".format}))
    print(f"{len(table)} tasks; the largest difference is {table.difference.abs().max():.3%}")
