"""Writes metrics.json: small cases, measured by scikit-learn, scoringrules and pandas.

pip install pandas scikit-learn scoringrules && python tests/reference/metrics.py
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import json
from pathlib import Path

import numpy as np
import pandas as pd
import scoringrules
from sklearn import calibration, metrics

ROWS = 60
CLASSES = 4


def regression(rng: np.random.Generator) -> dict[str, object]:
    """Skewed noise of varying scale, with missing targets and targets on a bound."""
    level = 0.8
    taus = (np.arange(5) + 0.5) / 5
    medians = rng.normal(size=ROWS).round(3)
    scales = rng.uniform(0.3, 2, ROWS)
    targets = (medians + scales * (rng.exponential(size=ROWS) - 0.9)).round(3)
    quantiles = (medians[:, None] + scales[:, None] * (taus - 0.5) * 2).round(4)
    lower, upper = quantiles[:, 0], quantiles[:, -1]
    targets[:2] = lower[0], upper[1]
    targets[10::10] = np.nan

    known = ~np.isnan(targets)
    y, low, high, q = targets[known], lower[known], upper[known], quantiles[known]
    rows = pd.DataFrame({"width": high - low, "covered": pd.Series(y).between(low, high)})
    by_width = rows.groupby(pd.qcut(rows["width"], 5), observed=True).mean()
    return {
        "targets": [None if np.isnan(target) else target for target in targets],
        "medians": medians.tolist(),
        "level": level,
        "lower": lower.tolist(),
        "upper": upper.tolist(),
        "taus": taus.tolist(),
        "quantiles": quantiles.T.tolist(),
        "expected": {
            "rows": len(y),
            "missing": ROWS - len(y),
            "coverage": rows["covered"].mean(),
            "width": rows["width"].mean(),
            "interval_score": np.mean(scoringrules.interval_score(y, low, high, 1 - level)),
            "rmse": metrics.root_mean_squared_error(y, medians[known]),
            "mae": metrics.mean_absolute_error(y, medians[known]),
            "crps": np.mean(scoringrules.crps_quantile(y, q, taus)),
            "by_width": by_width.rename(columns={"covered": "coverage"}).to_dict("records"),
            "by_quantile": [
                {"tau": tau, "pinball_loss": metrics.mean_pinball_loss(y, values, alpha=tau)}
                for tau, values in zip(taus, q.T, strict=True)
            ],
        },
    }


def classification(rng: np.random.Generator) -> dict[str, object]:
    """Includes rows that are certain and right, certain and wrong, and tied in uncertainty."""
    probabilities = rng.multinomial(997, rng.dirichlet([0.5] * CLASSES, ROWS)) / 997
    labels = np.array([rng.choice(CLASSES, p=row) for row in probabilities])
    probabilities[:2], labels[:2] = np.eye(CLASSES)[0], (0, 1)
    predicted, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
    correct = predicted == labels
    uncertainties = (1 - confidences).round(1)
    sets = probabilities > 0.15
    one_hot = np.eye(CLASSES, dtype=bool)[labels]

    accuracies, means = calibration.calibration_curve(correct, confidences, n_bins=15)
    counts = np.histogram(confidences, bins=15, range=(0, 1))[0]
    counts = counts[counts > 0]
    # Accepting the surest rows first, precision is the accuracy of the accepted rows.
    precisions, _, thresholds = metrics.precision_recall_curve(correct, -uncertainties)
    return {
        "labels": labels.tolist(),
        "probabilities": probabilities.ravel().tolist(),
        "uncertainties": uncertainties.tolist(),
        "sets": sets.ravel().tolist(),
        "expected": {
            "accuracy": metrics.accuracy_score(labels, predicted),
            "log_loss": metrics.log_loss(labels, probabilities),
            "brier_score": metrics.brier_score_loss(labels, probabilities, scale_by_half=False),
            "calibration_error": metrics.mean_absolute_error(accuracies, means, sample_weight=counts),
            "coverage": metrics.recall_score(one_hot, sets, average="micro"),
            "set_size": sets.sum(axis=1).mean(),
            "by_class": [
                {"recall": recall, "coverage": coverage}
                for recall, coverage in zip(
                    metrics.recall_score(labels, predicted, average=None),
                    metrics.recall_score(one_hot, sets, average=None),
                    strict=True,
                )
            ],
            "reliability": [
                {"rows": int(rows), "confidence": mean, "accuracy": accuracy}
                for rows, mean, accuracy in zip(counts, means, accuracies, strict=True)
            ],
            "risk_coverage": [
                {"threshold": u, "coverage": np.mean(uncertainties <= u), "risk": 1 - precision}
                for u, precision in zip(-thresholds[::-1], precisions[-2::-1], strict=True)
            ],
        },
    }


def novelty(rng: np.random.Generator) -> dict[str, object]:
    """Overlapping scores with many ties."""
    familiar = rng.lognormal(-1, 0.6, ROWS + 7).round(1)
    unfamiliar = rng.lognormal(0.3, 0.8, ROWS).round(1)
    is_familiar = np.arange(len(familiar) + len(unfamiliar)) < len(familiar)
    familiarity = -np.concatenate([familiar, unfamiliar])
    fpr, tpr, _ = metrics.roc_curve(is_familiar, familiarity, drop_intermediate=False)
    return {
        "familiar": familiar.tolist(),
        "unfamiliar": unfamiliar.tolist(),
        "expected": {
            "auroc": metrics.roc_auc_score(is_familiar, familiarity),
            "fpr_at_95": fpr[np.argmax(tpr >= 0.95)],
        },
    }


def main() -> None:
    rng = np.random.default_rng(0)
    cases = {case.__name__: case(rng) for case in (regression, classification, novelty)}
    Path(__file__).with_suffix(".json").write_text(json.dumps(cases, allow_nan=False) + "\n")


if __name__ == "__main__":
    main()
