"""Scores qualm on a split, through its command line."""

import csv
import io
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from common import run
from splits import LEVEL, Array, Scores, Split, class_scores, coverage, interval_score, labels

COVERAGE_LEVELS = (50, 80, 90, LEVEL)

Columns = dict[str, Array]


def write_csv(path: Path, header: Sequence[str], cells: Array) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *cells])


def fit_and_predict(
    binary: str, flags: Sequence[str], split: Split, levels: Sequence[int]
) -> tuple[float, dict[int, Columns]]:
    """The seconds that `qualm fit` took as a process, and the test rows' predictions at each level."""
    with tempfile.TemporaryDirectory() as folder:
        train, test, model = (Path(folder, name) for name in ("train.csv", "test.csv", "model.safetensors"))
        write_csv(train, split.header, split.train)
        write_csv(test, split.header[:-1], split.test[:, :-1])
        device = [] if any(flag.startswith("--device") for flag in flags) else ["--device", "cpu"]
        start = time.perf_counter()
        run(binary, "fit", train, "--target", len(split.header), *device, "-o", model, *flags)
        seconds = time.perf_counter() - start

        def predict(level: int) -> Columns:
            header, *rows = csv.reader(
                io.StringIO(run(binary, "predict", model, test, "--level", level / 100))
            )
            return dict(zip(header, np.array(rows).T, strict=True))

        return seconds, {level: predict(level) for level in levels}


def regress(binary: str, flags: Sequence[str], split: Split) -> Scores:
    seconds, predictions = fit_and_predict(binary, ["--task", "regress", *flags], split, COVERAGE_LEVELS)
    bounds = {
        level: (columns["lower"].astype(float), columns["upper"].astype(float))
        for level, columns in predictions.items()
    }
    coverages = {f"{level}%": coverage(split, *bounds[level]) for level in COVERAGE_LEVELS}
    return {"score": interval_score(split, *bounds[LEVEL]), **coverages, "seconds": seconds}


def classify(binary: str, flags: Sequence[str], split: Split) -> Scores:
    seconds, predictions = fit_and_predict(binary, ["--task", "classify", *flags], split, [LEVEL])
    columns = predictions[LEVEL]
    classes = np.unique(labels(split.train))
    probabilities = np.stack([columns[f"p_{name}"].astype(float) for name in classes], axis=1)
    sets: list[list[str]] = [cell.split("|") if cell else [] for cell in columns["set"]]
    covered = [label in members for label, members in zip(labels(split.test), sets, strict=True)]
    return class_scores(split, classes, probabilities) | {
        "set coverage": float(np.mean(covered)),
        "set size": float(np.mean([len(members) for members in sets])),
        "seconds": seconds,
    }
