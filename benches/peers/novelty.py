"""Measures qualm's novelty scores, and prints the results as Markdown.

DATA_FOLDER holds uci/ as for quality.py, and mnist/ with MNIST's four gzipped files.
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np

from common import Row, add_qualm_argument, find_qualm, print_table, run
from splits import Array, regression_splits

LARGE_SET = 5000
FAMILIAR_DIGITS = (1, 3, 4, 5, 7)


class Desk:
    """Runs qualm on arrays, in a folder."""

    def __init__(self, qualm: str, folder: str) -> None:
        self.qualm, self.folder, self.model = qualm, Path(folder), str(Path(folder, "model"))

    def save(self, name: str, values: Array) -> str:
        np.save(self.folder / name, values)
        return str(self.folder / f"{name}.npy")

    def fit(self, values: Array, *flags: str) -> None:
        run(self.qualm, "fit", self.save("training", values), "-o", self.model, "--device", "cpu", *flags)

    def novel_share(self, values: Array) -> float:
        lines = run(self.qualm, "predict", self.model, self.save("rows", values)).splitlines()[1:]
        return sum(line.endswith("true") for line in lines) / len(lines)

    def auroc(self, familiar: Array, unfamiliar: Array, *flags: str) -> str:
        files = self.save("familiar", familiar), "--unfamiliar", self.save("unfamiliar", unfamiliar)
        return f"{json.loads(run(self.qualm, 'evaluate', self.model, *files, '--json', *flags))['auroc']:.3f}"


def moved_inputs(desk: Desk, path: Path) -> Row | None:
    """False alarms on the first split's test rows, and alarms with one input moved by 10 deviations."""
    split = regression_splits(path)[0]
    train, test = split.train.astype(float), split.test.astype(float)[:, :-1]
    if len(train) < LARGE_SET:
        return None
    desk.fit(train, "--target", str(train.shape[1]), "--task", "regress")
    steps = [step for step in 10 * np.diag(train[:, :-1].std(axis=0)) if step.max() > 1e-9]
    worst = min(desk.novel_share(test + sign * step) for step in steps for sign in (-1, 1))
    return {
        "set": path.stem,
        "familiar": f"{desk.novel_share(test):.1%}",
        "moved, worst input": f"{worst:.1%}",
    }


def read_digits(folder: Path, part: str) -> tuple[Array, Array]:
    def read(name: str, offset: int) -> Array:
        return np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)[
            offset:
        ]

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def other_digits(desk: Desk, folder: Path) -> list[Row]:
    """How well five digits are told from the other five: by each solver on pixels, and by a classifier."""
    (images, labels), (test, truth) = read_digits(folder, "train"), read_digits(folder, "t10k")
    kept, known = np.isin(labels, FAMILIAR_DIGITS), np.isin(truth, FAMILIAR_DIGITS)
    rows = []
    for solver in ("descent", "exact", "weighted"):
        desk.fit(images[kept], "--task", "novelty", "--solver", solver)
        rows.append(
            {"model": f"{solver} certificates on the pixels", "AUROC": desk.auroc(test[known], test[~known])}
        )
    desk.fit(images[kept], "--labels", desk.save("labels", labels[kept]))
    auroc = desk.auroc(test[known], test[~known], "--labels", desk.save("truth", truth[known]))
    return [*rows, {"model": "the default classifier", "AUROC": auroc}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    add_qualm_argument(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(find_qualm(arguments.qualm), folder)
        rows = [moved_inputs(desk, path) for path in sorted(arguments.data.glob("uci/*.csv"))]
        print_table("Tables", "The share of rows that are novel.", [row for row in rows if row])
        print_table(
            "Digits",
            "Digits 1, 3, 4, 5 and 7 against the rest.",
            other_digits(desk, arguments.data / "mnist"),
        )


if __name__ == "__main__":
    main()
