"""Sibling transfer over five pairs in both directions. Finished pairs are kept in OUT, so a rerun resumes.

python benchmarks/transfer.py FOLDER OUT --model dlinear --seeds 3 [--two-weeks]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from tsfoundry.corpus import read_series
from tsfoundry.pretrain import Transfer

PAIRS = [
    ("los_loop", "pems_bay_26"),
    ("cambridge_bldg_a", "cambridge_bldg_b"),
    ("weather_phoenix", "weather_us_east"),
    ("cloud_google2019", "cloud_azure2019"),
    ("homes_california", "homes_nsw"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="dlinear")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--two-weeks", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    rows = {}
    for a, b in (direction for pair in PAIRS for direction in (pair, pair[::-1])):
        source, settings = read_series(options.folder / f"{a}.parquet"), {}
        if options.two_weeks:
            settings = {"train_length": pd.Timedelta(2, "W") // source[0].start.freq, "generators": ["regen"]}
            if source[0].target.shape[1] < settings["train_length"]:
                continue
        saved = options.out / f"{a}-{options.model}-{options.seeds}{'-two-weeks' * options.two_weeks}.csv"
        if not saved.exists():
            sibling = options.folder / f"{b}.parquet"
            Transfer(source, sibling, models=[options.model], seeds=options.seeds, **settings).run().to_csv(saved)
        mse = np.exp(pd.read_csv(saved).groupby("data", sort=False).mse.agg(lambda each: np.log(each).mean()))
        rows[f"{a} → {b}"] = {"real MSE": mse["real"], **(mse.drop("real") / mse["real"])}
    table = pd.DataFrame(rows).T.rename(columns={"none": "seasonal naive"})
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(table.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
