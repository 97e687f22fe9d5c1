"""A tree, scorecard or rule set exported by skewtree. It needs only Python 3.11 or later.

    predict({"age": 31, "purpose": "car"})    # the decision, or a regression tree's number
    score({"age": 31, "purpose": "car"})      # the same with the leaf and the probabilities

A row maps column names to values. None and NaN are missing; an absent column is an error.
"""

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta
from typing import Any

#: By name: the kind, the levels, and whether dates have a time zone.
COLUMNS: dict[str, Any] = {}
#: By name: how else training wrote its values, such as its unit and its words for missing.
WRITTEN: dict[str, Any] = {}
#: By node: the cases to try in turn, and the next node if none holds (None: all, by SHARES).
#: A case is (column or weighted sum, above, up to, level numbers, next node); -1 is any new level.
SPLITS: dict[int, Any] = {}
#: For a rule set, by leaf: the conditions of each rule. A row takes the first that it meets.
#: A condition is as a case, and ends in whether a missing value passes.
CONDITIONS: dict[int, Any] = {}
#: For a scorecard, by item and band: its conditions and its points.
POINTS: dict[Any, Any] = {}
#: The points that every total starts from, and the highest total of each leaf but the last.
TOTALS: dict[str, Any] = {}
#: By leaves: the conditions, code and words of each reason, strongest first; and how many to give.
REASONS: dict[Any, Any] = {}
N_REASONS: int = 0
#: By leaf: the prediction and the probabilities.
LEAVES: dict[int, Any] = {}
CLASSES: list[Any] = []
#: Whether a level that training never saw is an error.
STRICT: bool = False
#: Only for rows that are spread: each child's share by node, and the rule that decides for them.
SHARES: dict[int, Any] = {}
RULE: dict[str, Any] = {}

_TRUTH = dict.fromkeys(("true", "yes", "t", "y", "1", "1.0"), 1.0)
_TRUTH |= dict.fromkeys(("false", "no", "f", "n", "0", "0.0"), 0.0)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PADDING = " \t\n\r\0\xa0\u2007\u202f\u3000\u200b\ufeff"
_TIME = re.compile(
    r"(?:(-?\d+) days?,? ?\+?)?(?:(-)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?)?"
)
_MISSING = float("nan")


def predict(row: Any) -> Any:
    """The decision for a row, or the predicted number."""
    return score(row)["prediction"]


def score(row: Any) -> dict[str, Any]:
    """A row's `prediction`, its `leaf`, and its `probabilities` by class.

    A scorecard adds its `total`. If it was exported with them, there are `reasons` and `codes`.
    """
    values = {name: _read(row[name], name, *column) for name, column in COLUMNS.items()}
    parts, pending, more = [], [(0, 1.0)], dict[str, Any]()
    if TOTALS:
        total = TOTALS["base"] + sum(n for tests, n in POINTS.values() if _meets(values, tests))
        pending, more = [(1 + sum(total > edge for edge in TOTALS["edges"]), 1.0)], {"total": total}
    for start, share in pending:
        if (node := _descend(start, values)) in LEAVES:
            parts.append((node, share))
        else:
            pending += [(child, share * part) for child, part in SHARES[node].items()]
    leaf = min(parts, key=lambda part: (-round(part[1] * 1e12), part[0]))[0]
    prediction, by_class = _blend(parts) if parts[1:] else LEAVES[leaf]
    probabilities = dict(zip(CLASSES, by_class, strict=False))
    for listed in (own for leaves, own in REASONS.items() if leaf in leaves):
        found = [each for each in listed if _meets(values, each[0])][:N_REASONS]
        more |= {"reasons": [each[2] for each in found], "codes": [each[1] for each in found]}
    return {"prediction": prediction, "leaf": leaf, "probabilities": probabilities} | more


def _meets(values: dict[str, float], conditions: Any) -> bool:
    return all(_holds(values, *condition) for condition in conditions)


def _descend(node: int, values: dict[str, float]) -> int:
    for leaf, conditions in CONDITIONS.items():
        if _meets(values, conditions):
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
    probabilities = [_total(LEAVES[leaf][1][j] * share for leaf, share in parts) for j in labels]
    if flagged >= 0 and probabilities[flagged] >= RULE["threshold"]:
        return CLASSES[flagged], probabilities
    losses = {
        j: _total(probabilities[i] * RULE["loss"][i][j] for i in labels)
        for j in labels
        if j != flagged
    }
    least = min(losses.values())
    tied = [j for j, loss in losses.items() if loss <= least + RULE["tie"] * abs(least)]
    return CLASSES[max(tied, key=probabilities.__getitem__)], probabilities


def _read(value: Any, name: str, kind: str, levels: dict[Any, int], zoned: bool) -> float:
    """A value as the number that the tree compares."""
    if value is None or type(value).__name__ == "NAType" or value != value:
        return _MISSING
    written = WRITTEN.get(name, {})
    if isinstance(value, str) and value not in levels and ("missing" in written or not levels):
        value = value.strip(_PADDING)
    if _spelling(value) in written.get("missing", () if levels else ("",)):
        return _MISSING
    try:
        if kind == "boolean":
            return _TRUTH[_spelling(value).lower()]
        if levels:
            code: float = _code(value, levels, written)
        elif kind == "date":
            code = _microseconds(_iso(value, written), zoned)
        else:
            code = _number(value, written)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The {kind} column {name!r} cannot hold {value!r}.") from error
    if not levels and code in written.get("codes", ()):
        return _MISSING
    if STRICT and levels and code < 0:
        raise ValueError(f"Training never saw the level {value!r} in column {name!r}.")
    return code


def _spelling(value: Any) -> str:
    if isinstance(value, datetime):
        value = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(value).removesuffix(" 00:00:00")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _code(value: Any, levels: dict[Any, int], written: dict[str, Any]) -> float:
    """A level's number: -1 if it is new, and NaN if it is a code for missing."""
    text, is_text = _spelling(value), isinstance(next(iter(levels)), str)
    if "missing" in written and text not in levels:
        text = unicodedata.normalize("NFC", text)
    for found in (levels.get(text), written.get("aliases", {}).get(text)):
        if found is not None:
            return found
    if "folded" in written and (found := written["folded"].get(_folded(text))) is not None:
        return found
    word, numbers = text.strip().lower(), written.get("numbered", {}) if is_text else levels
    if word in _TRUTH and ("truths" in written or "binary" in written):
        return written.get("truths", levels).get(_TRUTH[word], -1)
    try:
        number = int(word) if word.lstrip("-").isdecimal() else float(word)
    except ValueError:
        return -1
    return _MISSING if number in written.get("codes", ()) else numbers.get(number, -1)


def _folded(text: str) -> str:
    """What `Very Low`, `very_low` and `VERY LOW.` have in common."""
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("‘’“”–—", "''\"\"--"))
    text = re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])|\s+", " ", text.casefold().strip())
    return re.sub(r"(?<=\d)[.,]0$|(?<=\w)\.$", "", text)


def _number(value: Any, written: dict[str, Any]) -> float:
    unit = written.get("unit", "")
    if (seconds := _seconds(value)) is not None:
        if unit not in ("duration", "clock", "unknown"):
            raise ValueError("it held plain numbers in training, and not times")
        return seconds
    if unit in ("duration", "clock"):
        raise ValueError("a bare number could be seconds or nanoseconds")
    if not isinstance(value, str):
        number = float(value)
        if abs(number) > written.get("largest", abs(number)) and number not in written.get(
            "codes", ()
        ):
            raise ValueError("a percentage is a fraction here: 12% is 0.12")
        return number
    if "binary" in written and value.lower() in _TRUTH:
        return _TRUTH[value.lower()]
    if unit == "%" and "%" not in value:
        raise ValueError("it lacks its percent sign")
    text = value.replace(unit, "", 1).replace("−", "-").strip(_PADDING)
    text = re.sub(r"^\((.*)\)$", r"-\1", text).strip(_PADDING)
    point, marks = written.get("decimal", "."), written.get("thousands", "")
    if any(mark in text for mark in marks):
        if not re.fullmatch(
            rf"[-+]?[1-9]\d?\d?([{marks}]\d\d\d?)*[{marks}]\d{{3}}([{point}]\d*)?", text
        ):
            raise ValueError("its thousands are not in threes")
        text = re.sub(f"[{marks}]", "", text)
    if point == "," and "." in text:
        raise ValueError("its decimal mark is a comma")
    return float(text.replace(point, ".") + ("e-2" if unit == "%" else ""))


def _seconds(value: Any) -> float | None:
    """Of a duration, a time of day, or text such as 20:03. None for anything else."""
    if type(value).__name__ == "timedelta64":
        return float(value / type(value)(1, "s"))
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)
    if not isinstance(value, str | time) or not (found := _TIME.fullmatch(str(value).lower())):
        return None
    days, minus, hours, minutes, seconds, half = found.groups("")
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours or 0)
    span = timedelta(hours=hour, minutes=int(minutes or 0), seconds=float(seconds or 0))
    return (timedelta(int(days or 0)) + (-span if minus else span)).total_seconds()


def _iso(value: Any, written: dict[str, Any]) -> Any:
    """A date in one of the training file's shapes as ISO text, and anything else as it is."""
    shape = re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "a", str(value)))
    if (layout := written.get("dates", {}).get(shape)) is None:
        return value
    part = {name: value[start:stop].lower() for name, (start, stop) in layout.items()}
    year, month, hour = int(part["year"]), part["month"], int(part.get("hour", 0))
    if len(part["year"]) == 2:
        year = written["first_year"] + (year - written["first_year"]) % 100
    month = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    if "half" in part:
        hour = hour % 12 + {"am": 0, "pm": 12}[part["half"]]
    clock = f"{hour:02}:{part.get('minute', '00')}:{part.get('second', '00')}"
    return f"{year:04}-{month:02}-{int(part.get('day', 1)):02} {clock}"


def _microseconds(value: Any, zoned: bool) -> float:
    """Since 1970, from a date, a datetime, a pandas or NumPy timestamp, or ISO text."""
    text = str(value).replace(" UTC", "Z")
    moment = datetime.fromisoformat(text)
    if (moment.tzinfo is not None) != zoned:
        raise ValueError(f"it must have {'a' if zoned else 'no'} time zone, as in training")
    since = moment - datetime(1970, 1, 1, tzinfo=UTC if zoned else None)
    fraction = text.partition(".")[2]
    nanoseconds = fraction.removesuffix(fraction.lstrip("0123456789"))[6:9].ljust(3, "0")
    return since // timedelta(microseconds=1) + int(nanoseconds) / 1000
