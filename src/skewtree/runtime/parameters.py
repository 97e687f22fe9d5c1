"""Checking plain parameters, with errors that name them."""

from collections.abc import Mapping
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from skewtree.runtime.errors import SkewtreeError, listing


def is_word(value: object, word: str) -> bool:
    return isinstance(value, str) and value == word


def refusal(given: Mapping[str, Any], name: str, wanted: str) -> SkewtreeError:
    return SkewtreeError(f"{name} must be {wanted}, not {given[name]!r}.")


def flag(given: Mapping[str, Any], name: str, also: str = "") -> bool:
    if not isinstance(given[name], bool | np.bool_):
        raise refusal(given, name, f"True or False{also}")
    return bool(given[name])


def whole(given: Mapping[str, Any], name: str, least: int, also: str = "") -> int:
    value = given[name]
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise refusal(given, name, f"a whole number of at least {least}{also}")
    return min(int(value), 2**32)


def limit(given: Mapping[str, Any], name: str, least: int) -> int | None:
    return None if given[name] is None else whole(given, name, least, ", or None for no limit")


def amount(given: Mapping[str, Any], name: str, also: str = "") -> float:
    value = given[name]
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) < inf:
        raise refusal(given, name, f"a number of at least 0{also}")
    return float(value)


def share(given: Mapping[str, Any], name: str, most: float) -> float:
    if not 0 < (value := amount(given, name)) <= most:
        raise refusal(given, name, f"above 0 and at most {most}")
    return value


def choice(given: Mapping[str, Any], name: str, options: tuple[str, ...]) -> str:
    if not any(is_word(given[name], option) for option in options):
        raise refusal(given, name, f"one of {listing(options)}")
    return str(given[name])


def seed(random_state: Any) -> int:
    """scikit-learn's three forms: a number, a generator to draw one from, or None for any."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return whole({"random_state": random_state}, "random_state", 0) % 2**32
