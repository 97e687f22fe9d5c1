"""Settings that were written as words."""

from typing import Any


def typed(value: Any) -> Any:
    """A word from the command line as the number, truth value or None that it spells."""
    if isinstance(value, list):
        return [word for word in map(typed, value) if word is not None]
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        try:
            return kind(value)
        except ValueError:
            continue
    return {"none": None, "true": True, "false": False}.get(value.lower(), value)
