"""An evaluation as text, with the cost first."""

from typing import TYPE_CHECKING

import numpy as np

from skewtree.costs.matrix import amount
from skewtree.runtime.output import aligned
from skewtree.tree.wording import quoted

if TYPE_CHECKING:
    from skewtree.evaluation.results import BaseEvaluation, Evaluation

#: A saving carries over to later rows if they keep this share of it.
_HOLDS = 0.75
_OVERALL = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "weighted_accuracy": "cell-weighted accuracy",
    "kappa": "kappa",
    "auc": "AUC",
    "auc_by_size": "AUC, pairs by size",
    "auc_by_cost": "AUC, pairs by cost",
    "average_precision": "average precision",
    "brier": "Brier score",
    "leaves": "leaves",
    "classes_predicted": "classes predicted",
}
_PER_CLASS = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "negative_predictive_value": "neg. pred. value",
    "f_measure": "F-measure",
    "prevalence": "prevalence",
    "detection_rate": "detection rate",
}


def evaluation_text(result: "Evaluation", brief: bool) -> str:
    lines = _cost_lines(result)
    if actions := result.costs.actions:
        taken = result.confusion.sum() / result.confusion.to_numpy().sum()
        lines += [[f"share of {quoted(name)}", f"{taken[name]:.3f}", ""] for name in actions]
    elif brief:
        at = result.classes.index(result.positive)
        lines += [
            [
                f"{shown} of {quoted(result.positive)}",
                *_with_spread(
                    result.per_class[name].iloc[at], result.per_class_spread[name].iloc[at]
                ),
            ]
            for name, shown in (("sensitivity", "recall"), ("precision", "precision"))
        ]
    lines += [_line(result, name, _OVERALL[name]) for name in _shown(result, brief)]
    parts = [f"{result.title}\n{aligned(lines, (0, 2))}"]
    if result.pools_scores:
        parts[0] += (
            "\n  AUC and average precision rank rows across models here, which understates them. "
            "Use folds."
        )
    if actions:
        parts.append(f"Truth against action\n{_confusion(result)}")
    elif not brief:
        parts += [f"Per class\n{_per_class(result)}", f"Confusion matrix\n{_confusion(result)}"]
    return "\n\n".join(parts)


def later_sentences(result: "BaseEvaluation") -> list[list[str]]:
    """For each date that the tree splits on, what a test on later rows showed."""
    found = []
    for name, later in result.later.items():
        opening = f"The tree splits on a date ({quoted(name)})"
        if later is None:
            found.append([f"{opening}, but these rows cannot show how it does on later ones."])
            continue
        in_shares = not np.isnan(later.relative_saving + result.relative_saving)
        there, here = (
            each.relative_saving if in_shares else each["constant_cost"] - each["cost"]
            for each in (later, result)
        )
        show = "{:.1%}".format if in_shares else lambda saving: f"{amount(saving)} a row"
        conclusion = "So its saving carries over to later rows."
        if there <= max(_HOLDS * here, 0):
            conclusion = (
                "If new rows come later, expect no more than that. Giving the date as --time "
                "(times) fits for later rows."
            )
        found.append(
            [
                f"{opening}, so it was also judged on later rows, by {later.method}.",
                f"Against the best constant it saves {show(there)} there, and {show(here)} on "
                "rows of the same period.",
                conclusion,
            ]
        )
    return found


def _shown(result: "Evaluation", brief: bool) -> list[str]:
    hidden = set() if result.has_cell_weights else {"weighted_accuracy"}
    hidden |= {"auc_by_size", "auc_by_cost"} if len(result.classes) <= 2 else set()
    hidden |= {"classes_predicted"} if result.costs.actions else set()
    names = ["auc"] if brief else _OVERALL
    return [name for name in names if name not in hidden and not np.isnan(result[name])]


def _with_spread(value: float, spread: float, form: str = ".3f") -> list[str]:
    def text(number: float) -> str:
        return format(number, form) if form else amount(number)

    return [
        "-" if np.isnan(value) else text(value),
        "" if np.isnan(spread) else f"± {text(spread)}",
    ]


def _line(result: "Evaluation", name: str, shown: str, form: str = ".3f") -> list[str]:
    form = ".1f" if name in ("leaves", "classes_predicted") else form
    return [shown, *_with_spread(*result.overall.loc[name].tolist(), form)]  # type: ignore[call-arg]


def _cost_lines(result: "Evaluation") -> list[list[str]]:
    always = f"always {quoted(result.constant)}" + ", within capacity" * bool(result.costs.limited)
    if result.costs.kind == "balanced":
        return [
            _line(result, "cost", "balanced error"),
            _line(result, "constant_cost", "any constant decision"),
        ]
    scale = max(abs(result["cost"]), abs(result["constant_cost"]), 1e-12)
    form = f",.{int(np.clip(3 - np.ceil(np.log10(scale)), 0, 12)) + (scale >= 1)}f"
    lines = [_line(result, "cost", "cost per row", form)]
    if "test_cost" in result.overall.index:
        lines += [
            _line(result, "test_cost", "  of tests", form),
            _line(result, "misclassification_cost", "  of mistakes", form),
        ]
    saving = "saving" if np.isnan(share := result.relative_saving) else f"saving ({share:.1%})"
    return [
        *lines,
        _line(
            result,
            "constant_cost",
            f"best {'single action' if result.costs.actions else 'constant decision'} ({always})",
            form,
        ),
        _line(result, "saving", saving, form),
    ]


def _per_class(result: "Evaluation") -> str:
    lines = [["", *_PER_CLASS.values()]]
    for at, label in enumerate(result.classes):
        values, spreads = result.per_class.iloc[at], result.per_class_spread.iloc[at]
        cells = (" ".join(_with_spread(values[name], spreads[name])).strip() for name in _PER_CLASS)
        lines.append([quoted(label), *(cell.replace("± 0.", "±.") for cell in cells)])
    return aligned(lines)


def _confusion(result: "Evaluation") -> str:
    names = [quoted(label) for label in result.classes]
    headers, actions = [quoted(each) for each in result.confusion.columns], result.costs.actions
    if sum(map(len, names)) > 60 and not actions:  # too wide to spell twice
        headers = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{header} {name}" for header, name in zip(headers, names, strict=True)]
    cells = result.confusion.to_numpy().tolist()
    lines = [[name, *map(amount, line)] for name, line in zip(names, cells, strict=True)]
    return aligned([[f"truth \\ {'action' if actions else 'prediction'}", *headers], *lines])
