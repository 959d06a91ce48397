"""Compares qualm's predictions with those of tree libraries, and prints the results as Markdown.

DATA_FOLDER holds uci/NAME.csv with uci/NAME.splits for regression, and classify/NAME.csv for
classification. Each CSV file has a header, numeric inputs and the target last. Each line of NAME.splits
lists one split's test rows, counted from zero.
"""

import argparse
import json
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import qualm_cli
import trees
from common import CommandError, add_qualm_argument, find_qualm, progress
from quality_tables import Results, print_classification, print_regression
from splits import Scores, Split, classification_splits, regression_splits

Method = Callable[[Split], Scores]


def cached(path: Path | None, name: str, method: Method) -> Method:
    """Keeps the method's scores in a JSON file, under its name and a fingerprint of the split's rows."""
    if path is None:
        return method

    def load() -> dict[str, Scores]:
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def recall(split: Split) -> Scores:
        key = f"{name} {split.fingerprint()}"
        if key not in load():
            scores = method(split)
            path.write_text(json.dumps(load() | {key: scores}, indent=1))
        return load()[key]

    return recall


def evaluate(sets: dict[str, Sequence[Split]], methods: dict[str, Method]) -> Results:
    """Each method's scores on each set, averaged over the set's splits."""
    results: Results = {name: {} for name in sets}
    for name, splits in sets.items():
        for method_name, method in methods.items():
            runs = [method(split) for split in splits]
            means = {metric: fmean(run[metric] for run in runs) for metric in runs[0]}
            results[name][method_name] = means
            progress(f"{name}, {method_name}: " + ", ".join(f"{key} {means[key]:.4f}" for key in means))
    return results


def choose_methods(arguments: argparse.Namespace) -> tuple[dict[str, Method], dict[str, Method]]:
    """The regressors and the classifiers."""
    regressors: dict[str, Method] = {}
    classifiers: dict[str, Method] = {}
    if not arguments.peers_only:
        binary, flags = find_qualm(arguments.qualm), shlex.split(arguments.fit_args)
        regressors["qualm"] = partial(qualm_cli.regress, binary, flags)
        classifiers["qualm"] = partial(qualm_cli.classify, binary, flags)
        if not any(flag.startswith("--loss") for flag in flags):
            classifiers["qualm softmax"] = partial(qualm_cli.classify, binary, [*flags, "--loss", "softmax"])
    if not arguments.no_peers:
        for name, intervals in trees.INTERVALS.items():
            regressors[name] = cached(arguments.cache, f"regress {name}", partial(trees.regress, intervals))
        classifiers["LightGBM"] = cached(arguments.cache, "classify LightGBM", trees.classify)
    return regressors, classifiers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    add_qualm_argument(parser)
    parser.add_argument("--sets", metavar="A,B", help="names of sets, or uci or classify (default: all)")
    parser.add_argument("--splits", type=int, default=5, metavar="N", help="use each set's first N splits")
    parser.add_argument("--fit-args", default="", metavar="FLAGS", help="as in --fit-args='--hidden 64,64'")
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keeps the peers' scores and times")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--no-peers", action="store_true", help="run only qualm")
    only.add_argument("--peers-only", action="store_true", help="leave qualm out")
    arguments = parser.parse_args()
    if arguments.splits < 1:
        parser.error("--splits must be at least 1")

    paths = [
        path for folder in ("uci", "classify") for path in sorted(arguments.data.glob(f"{folder}/*.csv"))
    ]
    if not paths:
        parser.error(f"{arguments.data} has no uci/*.csv and no classify/*.csv")
    if arguments.sets:
        wanted = set(arguments.sets.split(","))
        if unknown := wanted - {name for path in paths for name in (path.stem, path.parent.name)}:
            parser.error(f"no such set: {', '.join(sorted(unknown))}")
        paths = [path for path in paths if wanted & {path.stem, path.parent.name}]

    regressors, classifiers = choose_methods(arguments)
    for folder, split, methods, report in (
        ("uci", regression_splits, regressors, print_regression),
        ("classify", classification_splits, classifiers, print_classification),
    ):
        if chosen := [path for path in paths if path.parent.name == folder]:
            report(evaluate({path.stem: split(path)[: arguments.splits] for path in chosen}, methods))


if __name__ == "__main__":
    try:
        main()
    except (CommandError, OSError) as error:
        sys.exit(f"error: {error}")
