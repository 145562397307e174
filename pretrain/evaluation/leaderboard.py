"""The other metrics of the GIFT-Eval leaderboard, and its `all_results.csv`."""

from typing import Any

import numpy as np
import pandas as pd
from gluonts.ev import metrics
from gluonts.model import QuantileForecast

from tsfoundry.corpus.frequency import PLACEHOLDER_START

from ..predictor import QUANTILE_LEVELS
from .baselines import SEASONAL_NAIVE

LEADERBOARD = "all_results.csv"
_OURS = {"MASE[0.5]": "mase", "mean_weighted_sum_quantile_loss": "crps"}
_COLUMNS = [
    *("MSE[mean]", "MSE[0.5]", "MAE[0.5]", "MASE[0.5]", "MAPE[0.5]", "sMAPE[0.5]", "MSIS"),
    *("RMSE[mean]", "NRMSE[mean]", "ND[0.5]", "mean_weighted_sum_quantile_loss"),
]
# By the start of a task's name.
_DOMAINS = {
    "Econ/Fin": ("m4_",),
    "Energy": ("electricity/", "ett1/", "ett2/", "solar/"),
    "Healthcare": ("covid_deaths/", "hospital/", "us_births/"),
    "Nature": ("jena_weather/", "kdd_cup_2018/", "saugeen/", "temperature_rain/"),
    "Sales": ("car_parts/", "hierarchical_sales/", "restaurant/"),
    "Transport": ("loop_seattle/", "m_dense/", "sz_taxi/"),
    "Web/CloudOps": ("bitbrains_", "bizitobs_"),
}


class OtherMetrics:
    """As GluonTS scores a quantile forecast: the median stands for the mean, and MSIS's tails are extrapolated."""

    def __init__(self) -> None:
        definitions = [metrics.MSE("mean"), metrics.MSE("0.5"), metrics.MAE(), metrics.MAPE(), metrics.SMAPE()]
        definitions += [metrics.MSIS(), metrics.RMSE(), metrics.NRMSE(), metrics.ND()]
        self.metrics = [definition(axis=None) for definition in definitions]

    def update(self, data: dict[str, Any]) -> None:
        """`data` holds the label and each level's quantiles, (window, time), and the seasonal error, (window, 1)."""
        keys = list(map(str, QUANTILE_LEVELS))
        forecast = QuantileForecast(np.stack([data[key].ravel() for key in keys]), PLACEHOLDER_START, keys)
        tails = {key: forecast.quantile(key).reshape(data["label"].shape) for key in ("0.025", "0.975")}
        with np.errstate(divide="ignore", invalid="ignore"):
            for metric in self.metrics:
                metric.update({**data, **tails, "mean": data["0.5"]})

    def get(self) -> dict[str, Any]:
        return {metric.name: metric.get() for metric in self.metrics}


def leaderboard_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Seasonal naive, which every run scores, is left out unless it is the only model."""
    if scores.model.nunique() > 1:
        scores = scores[scores.model != SEASONAL_NAIVE]
    table = {"dataset": scores.task, "model": scores.model}
    table |= {f"eval_metrics/{name}": scores[_OURS.get(name, name)] for name in _COLUMNS}
    return pd.DataFrame({**table, "domain": scores.task.map(_domain), "num_variates": scores.num_variates})


def _domain(task: str) -> str:
    return next((domain for domain, starts in _DOMAINS.items() if task.startswith(starts)), "")
