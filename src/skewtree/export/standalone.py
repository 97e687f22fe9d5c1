"""A decision tree or rule set exported by skewtree. It needs nothing but Python 3.11 or later.

    predict({"age": 31, "purpose": "car"})    # the decision, or a regression tree's number
    score({"age": 31, "purpose": "car"})      # the same with the leaf and the probabilities

A row maps column names to values. None and NaN are missing; an absent column is an error.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

#: By name: the kind, the levels, and whether dates have a time zone.
COLUMNS: dict[str, Any] = {}
#: By node: the cases to try in turn, and the next node if none holds (None: all, by SHARES).
#: A case is (column or weighted sum, above, up to, level numbers, next node); -1 is any new level.
SPLITS: dict[int, Any] = {}
#: For a rule set, by leaf: the conditions of each rule. A row takes the first that it meets.
#: A condition is as a case, and ends in whether a missing value passes.
CONDITIONS: dict[int, Any] = {}
#: By leaf: the prediction and the probabilities.
LEAVES: dict[int, Any] = {}
CLASSES: list[Any] = []
#: Whether a level that training never saw is an error.
STRICT: bool = False
#: Only for rows that are spread: each child's share by node, and the rule that decides for them.
SHARES: dict[int, Any] = {}
RULE: dict[str, Any] = {}

_TRUTH = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
_MISSING = float("nan")


def predict(row: Any) -> Any:
    """The decision for a row, or the predicted number."""
    return score(row)["prediction"]


def score(row: Any) -> dict[str, Any]:
    """A row's `prediction`, its `leaf`, and its `probabilities` by class."""
    values = {name: _read(row[name], name, *column) for name, column in COLUMNS.items()}
    parts, pending = [], [(0, 1.0)]
    for start, share in pending:
        if (node := _descend(start, values)) in LEAVES:
            parts.append((node, share))
        else:
            pending += [(child, share * part) for child, part in SHARES[node].items()]
    leaf = min(parts, key=lambda part: (-round(part[1] * 1e12), part[0]))[0]
    prediction, chances = _blend(parts) if parts[1:] else LEAVES[leaf]
    probabilities = dict(zip(CLASSES, chances, strict=False))
    return {"prediction": prediction, "leaf": leaf, "probabilities": probabilities}


def _descend(node: int, values: dict[str, float]) -> int:
    for leaf, conditions in CONDITIONS.items():
        if all(_holds(values, *condition) for condition in conditions):
            return leaf
    while node in SPLITS:
        cases, otherwise = SPLITS[node]
        child = next((case[-1] for case in cases if _holds(values, *case[:-1])), otherwise)
        if child is None:
            break
        node = child
    return node


def _holds(
    values: dict[str, float], subject: Any, low: Any, high: Any, levels: Any, missing: bool = False
) -> bool:
    if isinstance(subject, str):
        value = values[subject]
    else:
        value = _total(factor * values[name] for factor, name in subject)
    if value != value:
        return missing
    if levels is not None:
        return value in levels
    return (low is None or value > low) and (high is None or value <= high)


def _total(terms: Any) -> float:
    """From left to right, as in training; the built-in `sum` rounds differently."""
    total = 0.0
    for term in terms:
        total += term
    return total


def _blend(parts: list[tuple[int, float]]) -> tuple[Any, list[float]]:
    if not CLASSES:
        return _total(LEAVES[leaf][0] * share for leaf, share in parts), []
    labels, flagged = range(len(CLASSES)), RULE["flagged"]
    chances = [_total(LEAVES[leaf][1][j] * share for leaf, share in parts) for j in labels]
    if flagged >= 0 and chances[flagged] >= RULE["threshold"]:
        return CLASSES[flagged], chances
    losses = {
        j: _total(chances[i] * RULE["loss"][i][j] for i in labels) for j in labels if j != flagged
    }
    least = min(losses.values())
    tied = [j for j, loss in losses.items() if loss <= least + RULE["tie"] * abs(least)]
    return CLASSES[max(tied, key=chances.__getitem__)], chances


def _read(value: Any, name: str, kind: str, levels: dict[Any, int], zoned: bool) -> float:
    """A value as the number that the tree compares."""
    if value is None or type(value).__name__ == "NAType" or value != value:
        return _MISSING
    try:
        if kind == "date":
            return _microseconds(value, zoned)
        if kind == "boolean":
            return _TRUTH[_spelling(value).strip().lower()]
        code = _code(value, levels) if levels else float(value)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The {kind} column {name!r} cannot hold {value!r}.") from error
    if STRICT and levels and code < 0:
        raise ValueError(f"Training never saw the level {value!r} in column {name!r}.")
    return code


def _spelling(value: Any) -> str:
    if isinstance(value, datetime):
        value = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(value).removesuffix(" 00:00:00")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _code(value: Any, levels: dict[Any, int]) -> int:
    example, text = next(iter(levels)), _spelling(value)
    if isinstance(example, str):
        return levels.get(text, -1)
    if isinstance(example, bool):
        return levels.get(_TRUTH.get(text.strip().lower()), -1)
    try:
        return levels.get(int(text) if text.lstrip("-").isdecimal() else float(value), -1)
    except ValueError:
        return -1


def _microseconds(value: Any, zoned: bool) -> float:
    """Since 1970, from a date, a datetime, a pandas or NumPy timestamp, or ISO text."""
    text = str(value).strip()
    moment = datetime.fromisoformat(text)
    if (moment.tzinfo is not None) != zoned:
        raise ValueError(f"it must have {'a' if zoned else 'no'} time zone, as in training")
    since = moment - datetime(1970, 1, 1, tzinfo=UTC if zoned else None)
    fraction = text.partition(".")[2]
    nanoseconds = fraction.removesuffix(fraction.lstrip("0123456789"))[6:9].ljust(3, "0")
    return since // timedelta(microseconds=1) + int(nanoseconds) / 1000
