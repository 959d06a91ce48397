"""Data sets for the quality benchmark, their splits, and the scores of predictions on them.

A data set is a CSV file with a header, numeric inputs, and the target in its last column.
"""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Scores: TypeAlias = dict[str, float]

# The level, in percent, of the intervals that are scored and of the prediction sets.
LEVEL = 95
# A classification set with fewer rows is split five times, because one test fifth says too little.
TINY_ROWS = 1000


@dataclass(frozen=True)
class Split:
    """A data set's cells as text, divided into training rows and test rows."""

    header: list[str]
    train: Array
    test: Array

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for cells in (self.train, self.test):
            digest.update(repr(cells.tolist()).encode())
        return digest.hexdigest()[:16]


def inputs(cells: Array) -> Array:
    return np.array(cells[:, :-1], dtype=float)


def targets(cells: Array) -> Array:
    return np.array(cells[:, -1], dtype=float)


def labels(cells: Array) -> Array:
    return np.array(cells[:, -1], dtype=str)


def read(path: Path) -> tuple[list[str], Array]:
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = filter(None, csv.reader(file))
    return header, np.array(rows, dtype=object)


def random_fifth(groups: Array, seed: int) -> Array:
    """A mask of a fifth of each group's rows."""
    random = np.random.RandomState(seed)  # Unlike default_rng, it is the same in every NumPy version.
    mask = np.zeros(len(groups), dtype=bool)
    for group in np.unique(groups):
        rows = random.permutation(np.flatnonzero(groups == group))
        mask[rows[: round(len(rows) / 5)]] = True
    return mask


def regression_splits(path: Path) -> list[Split]:
    """One split for each line of NAME.splits, which lists its test rows from zero."""
    header, cells = read(path)
    lines = path.with_suffix(".splits").read_text().strip().splitlines()
    tests = [[int(row) for row in line.split()] for line in lines]
    return [Split(header, np.delete(cells, rows, axis=0), cells[rows]) for rows in tests]


def classification_splits(path: Path) -> list[Split]:
    """Seeded, stratified 80/20 splits."""
    header, cells = read(path)
    masks = [random_fifth(labels(cells), seed) for seed in range(5 if len(cells) < TINY_ROWS else 1)]
    return [Split(header, cells[~mask], cells[mask]) for mask in masks]


def coverage(split: Split, lower: Array, upper: Array) -> float:
    y = targets(split.test)
    return float(np.mean((lower <= y) & (y <= upper)))


def interval_score(split: Split, lower: Array, upper: Array) -> float:
    """The mean interval score at LEVEL, over the range of the whole set's targets."""
    y = targets(split.test)
    outside = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    scores = upper - lower + 200 / (100 - LEVEL) * outside
    return float(scores.mean() / np.ptp(np.concatenate([targets(split.train), y])))


def class_scores(split: Split, classes: Array, probabilities: Array) -> Scores:
    """Accuracy and log loss, from a column of probabilities for each of `classes`."""
    truth = labels(split.test)
    of_truth = (probabilities * (truth[:, None] == classes)).sum(axis=1)
    return {
        "accuracy": float(np.mean(classes[probabilities.argmax(axis=1)] == truth)),
        "log loss": float(-np.log(np.maximum(of_truth, 1e-15)).mean()),
    }
