"""Every parameter of every method, once: its check, its help, and where a user can set it.

The estimators check their parameters by this table, the command line and the workbench make their
options from it, and a model file records what it marks. A new parameter is a row here and an
argument of a constructor. It imports nothing heavy, since `--help` reads it.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from skewtree.runtime.options import (
    amount,
    choice,
    flag,
    is_word,
    limit,
    refusal,
    seed,
    share,
    whole,
)

MOST_DEPTH = 1000
#: Takes the parameters and the name of one, and gives its value as a plain Python one.
Check = Callable[[Mapping[str, Any], str], Any]


def _as_given(given: Mapping[str, Any], name: str) -> Any:
    """For a strategy or a price, which the code that knows its forms checks."""
    return given[name]


def _or_word(word: str, check: Callable[..., Any]) -> Check:
    return lambda given, name: (
        word if is_word(given[name], word) else check(given, name, also=f" or {word!r}")
    )


def _budget(given: Mapping[str, Any], name: str) -> int | str | None:
    return "auto" if is_word(given[name], "auto") else limit(given, name, 1)


def _depth(given: Mapping[str, Any], name: str) -> int | None:
    if (depth := limit(given, name, 0)) is not None and depth > MOST_DEPTH:
        raise refusal(given, name, f"at most {MOST_DEPTH:,}")
    return depth


def _within(least: float, most: float, check: Check, given: Mapping[str, Any], name: str) -> Any:
    if (value := check(given, name)) is not None and not least <= value <= most:
        raise refusal(given, name, f"from {least:,g} to {most:,.0f}")
    return value


_GOALS = ("decisions", "ranking")
_COUNT = partial(whole, least=1)


class Parameter(NamedTuple):
    name: str
    check: Check = _as_given
    #: The value in a method that does not take it. `TreeClassifier` has it as its default.
    usual: Any = None
    #: The type of its option on the command line, if it has one, and the option's help.
    option: Any = None
    help: str = ""
    #: Its label in the workbench, if it is there, and the hint below its field.
    label: str = ""
    hint: str = ""
    #: Values to offer. If they are `closed`, there are no others.
    values: tuple[str, ...] = ()
    closed: bool = False
    #: Whether it changes the encoded table, which fits cannot share unless they agree on it.
    shapes_table: bool = False
    #: Whether a recipe lists it. Prices and column kinds have places of their own in a model.
    recorded: bool = True


_MISSING = ("learn", "surrogate", "fractional", "most_common", "drop")
_CRITERIA = (
    *("entropy", "gini", "error", "dkm", "hellinger", "twoing", "symmetric_gini"),
    *("auc_local", "auc_semi_global", "auc_global", "renyi:2", "tsallis:2"),
    *("sharma_mittal:2,3", "sharma_taneja:0.5,2", "kapur:2,1"),
)
_PRUNINGS = (
    *("none", "leafcut", "avoid", "pessimistic:0.25", "error_based:0.25", "cost_complexity"),
    *("reduced_error", "chi_square:0.05", "mdl", "total_cost"),
)

#: In the order in which the workbench shows them.
_TABLE = (
    Parameter(
        "max_leaves", _budget, "auto", str,
        help="A number, `auto` (16, or one per class if more) or `none`.",
        label="Most leaves", hint="A number, auto (16) or none", values=("auto", "none"),
    ),
    Parameter(
        "goal", partial(choice, options=_GOALS), "decisions", str,
        help="For auto: `decisions` gives the smallest good policy, and `ranking` graded leaves.",
        label="Goal", hint="The smallest good policy, or leaves with graded chances",
        values=_GOALS, closed=True,
    ),
    Parameter(
        "max_depth", _depth, None, str,
        help="A number or `none`.",
        label="Most depth", hint="A number, or none", values=("none",),
    ),
    Parameter(
        "criterion", _as_given, "entropy", str,
        help="entropy, gini, error, dkm, renyi:q, tsallis:q, sharma_mittal:q,r, sharma_taneja:a,b, "
        "kapur:a,b, symmetric_gini, hellinger, twoing, auc_local, auc_semi_global or auc_global.",
        label="Split criterion", hint="Pick one, or type its parameters", values=_CRITERIA,
    ),
    Parameter(
        "min_samples_leaf", _COUNT, 5, int,
        help="The fewest rows in a leaf.",
        label="Fewest rows in a leaf",
    ),
    Parameter(
        "pruning", _as_given, None, list[str],
        help="leafcut, avoid, pessimistic:cf, error_based:cf, cost_complexity, "
        "cost_complexity:alpha, reduced_error, chi_square:alpha, mdl, total_cost or `none`. "
        "Repeat it to apply several.",
        label="Pruning", values=_PRUNINGS,
    ),
    Parameter(
        "decision", _as_given, "min_cost", str,
        help="min_cost, most_likely, theoretical, tuned, recall:LABEL,FLOOR or budget:LABEL,ROWS.",
        label="Decision rule", hint="Such as recall:CLASS,0.9 or budget:CLASS,100",
        values=("min_cost", "most_likely", "theoretical", "tuned"),
    ),
    Parameter(
        "missing", partial(choice, options=_MISSING), "learn", str,
        help="learn, surrogate, fractional, most_common or drop.",
        label="Missing values", values=_MISSING, closed=True,
    ),
    Parameter(
        "risk", _as_given, None, str,
        help="The class that matters, in every view. By default it is the dearer to miss.",
        label="Class that matters", shapes_table=True,
    ),
    Parameter(
        "nominal", _as_given, "ordered", str,
        help="ordered, subset or multiway.",
        label="Splits of categories", values=("ordered", "subset", "multiway"), closed=True,
    ),
    Parameter(
        "max_split_columns", _COUNT, 1, int,
        help="More than 1 allows oblique splits on that many numeric columns.",
        label="Columns in one split", hint="More than 1 allows weighted sums",
    ),
    Parameter(
        "gain_ratio", _or_word("quinlan", flag), False, bool,
        help="Rank cuts by gain ratio.",
        label="Gain ratio", values=("false", "true", "quinlan"), closed=True,
    ),
    Parameter(
        "guard", flag, True, bool,
        help="Keep out splits that chance explains, and columns that look like IDs.",
        label="Guard against chance", values=("true", "false"), closed=True, shapes_table=True,
    ),
    Parameter(
        "smoothing", _or_word("auto", amount), "auto", str,
        help="A strength in rows, or `auto`; 0 gives plain leaf frequencies.",
        label="Smoothing", hint="A number of rows, or auto", values=("auto", "0"),
    ),
    Parameter(
        "cp", amount, 0.0, float,
        help="The share of the root's error that a split must remove.",
        label="Least error removed (cp)",
    ),
    Parameter(
        "min_gain", amount, 0.0, float,
        help="The score that a split must exceed.",
        label="Least gain",
    ),
    Parameter(
        "unseen", partial(choice, options=("default", "error")), "default", str,
        help="`error` makes the model refuse levels that training never saw.",
        recorded=False,
    ),
    Parameter(
        "max_questions", partial(_within, 1, 100, _COUNT), 15, int,
        help="For scorecard: the most yes-or-no tests on the card.",
        label="Most questions",
    ),
    Parameter(
        "points_to_double", partial(_within, 1, 200, amount), 20.0, float,
        help="For scorecard: the points that double the odds.",
        label="Points to double the odds",
    ),
    Parameter(
        "base_score", partial(_within, 0, 10**6, partial(limit, least=0)), None, int,
        help="For scorecard: give a credit score, higher for safer, with this at the base odds.",
        label="Base score", hint="Such as 600, for a score that is higher for safer",
    ),
    Parameter(
        "base_odds", partial(_within, 1e-6, 1e6, amount), 50.0, float,
        help="For scorecard: the odds against the class that matters, at the base score.",
        label="Odds at the base score",
    ),
    Parameter(
        "max_points", partial(_within, 1, 1000, partial(limit, least=1)), None, int,
        help="For scorecard: keep to small numbers, with at most so many points on a line.",
        label="Most points on a line", hint="Such as 5, for adding up by head",
    ),
    Parameter("questions", partial(limit, least=0)),
    Parameter("leaves", partial(limit, least=1)),
    Parameter(
        "actions", shapes_table=True, recorded=False,
        label="Actions", hint="Such as approve, refer, decline. Without any, a class is predicted",
    ),
    Parameter("capacity", label="Capacity", hint="The most rows that may get each decision"),
    Parameter(
        "monotone", shapes_table=True,
        label="Monotone constraints", hint="A constraint lets the prediction move only one way",
    ),
    Parameter("cost", usual="balanced", shapes_table=True, recorded=False),
    Parameter("test_costs", shapes_table=True, recorded=False),
    Parameter("column_kinds", shapes_table=True, recorded=False),
    Parameter("random_state", lambda given, name: seed(given[name]), 0),
    Parameter("n_jobs", recorded=False),
    Parameter("progress", recorded=False),
    # The rule learners and resampled trees.
    Parameter("tree"),
    Parameter("sampler", partial(choice, options=("smote", "over", "under"))),
    Parameter("min_bucket", _or_word("auto", _COUNT), label="Fewest rows in a range"),
    Parameter("bins", partial(whole, least=2), label="Ranges of a number"),
    Parameter("confidence", partial(share, most=0.5), label="Confidence of pruning"),
    Parameter("penalty", amount, label="Penalty on length"),
    Parameter("tolerance", partial(share, most=1), label="Tolerance"),
    Parameter("hidden_units", _or_word("auto", _COUNT), label="Hidden units"),
    Parameter("decay", amount, label="Weight decay"),
    # The baselines.
    Parameter("classifier"),
    Parameter("k", _or_word("auto", _COUNT)),
    Parameter("centre", partial(choice, options=("mean", "medoid"))),
    Parameter("form", partial(choice, options=("logistic", "boundary", "membership"))),
    Parameter("max_iter", _COUNT),
    Parameter("n_trees", _COUNT),
    Parameter("learning_rate", partial(share, most=1)),
)  # fmt: skip
PARAMETERS = {parameter.name: parameter for parameter in _TABLE}
_USUAL = {parameter.name: parameter.usual for parameter in _TABLE}


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every parameter: the given ones once they are checked, or else the usual."""
    return _USUAL | {name: PARAMETERS[name].check(given, name) for name in given}
