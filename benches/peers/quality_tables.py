"""The quality benchmark's results as Markdown."""

from statistics import geometric_mean

from common import Row, print_table
from splits import LEVEL, Scores

# Scores by data set, then by method.
Results = dict[str, dict[str, Scores]]


def cells(results: Results, style: str, *metrics: str) -> list[Row]:
    """A row for each set, and a column for each of `metrics` that a method has."""
    return [
        {"set": name}
        | {
            f"{method} {metric}" if len(metrics) > 1 else method: format(scores[metric], style)
            for method, scores in methods.items()
            for metric in metrics
            if metric in scores
        }
        for name, methods in results.items()
    ]


def with_ratios(results: Results, metric: str) -> list[Row]:
    """The cells of a metric where lower is better, with qualm's ratio to the best peer, and their means."""
    table = {}
    for name, methods in results.items():
        values = {method: scores[metric] for method, scores in methods.items()}
        peers = [value for method, value in values.items() if not method.startswith("qualm")]
        if peers and "qualm" in values:
            values["qualm / best peer"] = values["qualm"] / min(peers)
        table[name] = values
    rows = list(table.values())
    table["geometric mean"] = {
        column: geometric_mean(max(row[column], 1e-12) for row in rows) for column in rows[0]
    }
    return [
        {"set": name} | {column: f"{value:.4f}" for column, value in values.items()}
        for name, values in table.items()
    ]


def print_regression(results: Results) -> None:
    caption = f"The {LEVEL}% interval score over the target's range, averaged over splits; lower is better."
    print_table("Interval score", caption, with_ratios(results, "score"))
    caption = "The share of test rows inside the interval at each level."
    print_table("Coverage", caption, cells(results, ".1%", "50%", "80%", "90%", f"{LEVEL}%"))
    caption = "Seconds a split: the whole `qualm fit` process, and a peer's fit and prediction."
    print_table("Regression time", caption, cells(results, ".1f", "seconds"))


def print_classification(results: Results) -> None:
    print_table("Log loss", "On a stratified fifth; lower is better.", with_ratios(results, "log loss"))
    print_table(
        "Accuracy", "The share of test rows given the right label.", cells(results, ".1%", "accuracy")
    )
    if any("qualm" in methods for methods in results.values()):
        caption = f"The coverage and mean size of the {LEVEL}% prediction sets, and the seconds to fit."
        rows = cells(results, ".3f", "set coverage", "set size", "seconds")
        print_table("Prediction sets and time", caption, rows)
