"""The tree libraries that qualm's quality is compared with.

Each is imported where it is used, so that a run with cached results or no peers needs none of them.
"""

import time
from collections.abc import Callable

import numpy as np

from splits import (
    LEVEL,
    Array,
    Scores,
    Split,
    class_scores,
    coverage,
    inputs,
    interval_score,
    labels,
    random_fifth,
    targets,
)

TAILS = [(100 - LEVEL) / 200, (100 + LEVEL) / 200]
LIGHTGBM = {"learning_rate": 0.05, "seed": 0, "deterministic": True, "force_row_wise": True, "verbose": -1}

# From training inputs, training targets and test inputs to the test rows' lower and upper bounds.
Intervals = Callable[[Array, Array, Array], tuple[Array, Array]]


def conformal_quantile(scores: Array) -> float:
    """The score of rank ceil((n + 1) * level), or infinity if there are too few."""
    rank = -(-(len(scores) + 1) * LEVEL // 100)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else float("inf")


def lightgbm_intervals(x: Array, y: Array, test: Array) -> tuple[Array, Array]:
    """A quantile model for each bound, widened by a margin calibrated on a fifth of the rows."""
    import lightgbm

    held = random_fifth(np.zeros(len(y)), seed=0)
    settings = [{**LIGHTGBM, "objective": "quantile", "alpha": tail} for tail in TAILS]
    models = [lightgbm.train(each, lightgbm.Dataset(x[~held], y[~held]), 500) for each in settings]

    def bounds(rows: Array) -> Array:
        return np.sort(np.array([model.predict(rows) for model in models]), axis=0)

    lower, upper = bounds(x[held])
    margin = conformal_quantile(np.maximum(lower - y[held], y[held] - upper))
    lower, upper = bounds(test)
    return lower - margin, upper + margin


def catboost_intervals(x: Array, y: Array, test: Array) -> tuple[Array, Array]:
    """A mean and a variance, with the number of deviations calibrated on a fifth of the rows."""
    from catboost import CatBoostRegressor

    held = random_fifth(np.zeros(len(y)), seed=0)
    model = CatBoostRegressor(
        loss_function="RMSEWithUncertainty", random_seed=0, verbose=False, allow_writing_files=False
    )
    model.fit(x[~held], y[~held])
    mean, variance = model.predict(x[held]).T
    deviations = conformal_quantile(np.abs(y[held] - mean) / np.sqrt(variance))
    mean, variance = model.predict(test).T
    half_width = deviations * np.sqrt(variance)
    return mean - half_width, mean + half_width


def forest_intervals(x: Array, y: Array, test: Array) -> tuple[Array, Array]:
    """A quantile regression forest on all the rows, uncalibrated."""
    from quantile_forest import RandomForestQuantileRegressor

    model = RandomForestQuantileRegressor(n_estimators=100, random_state=0, n_jobs=-1).fit(x, y)
    lower, upper = model.predict(test, quantiles=TAILS).T
    return lower, upper


INTERVALS: dict[str, Intervals] = {
    "LightGBM": lightgbm_intervals,
    "CatBoost": catboost_intervals,
    "forest": forest_intervals,
}


def regress(intervals: Intervals, split: Split) -> Scores:
    arrays = inputs(split.train), targets(split.train), inputs(split.test)
    start = time.perf_counter()
    bounds = intervals(*arrays)
    seconds = time.perf_counter() - start
    return {
        "score": interval_score(split, *bounds),
        f"{LEVEL}%": coverage(split, *bounds),
        "seconds": seconds,
    }


def classify(split: Split) -> Scores:
    """LightGBM, stopped early on a stratified fifth of the training rows."""
    import lightgbm

    x = inputs(split.train)
    classes, y = np.unique(labels(split.train), return_inverse=True)
    held = random_fifth(y, seed=0)
    model = lightgbm.train(
        {**LIGHTGBM, "objective": "multiclass", "num_class": len(classes)},
        lightgbm.Dataset(x[~held], y[~held]),
        num_boost_round=2000,
        valid_sets=[lightgbm.Dataset(x[held], y[held])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    return class_scores(split, classes, np.array(model.predict(inputs(split.test))))
