"""Checking options: plain values, words, and strategies with a short form such as `renyi:2`."""

import dataclasses
from collections.abc import Iterable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any, ClassVar, cast

import numpy as np

from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.pickling import PickledByPublicName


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


@dataclasses.dataclass(frozen=True)
class Strategy(PickledByPublicName):
    """A subclass's fields are the arguments of its short form, in order."""

    name: ClassVar[str]

    def __str__(self) -> str:
        fields = dataclasses.fields(self)
        values = [getattr(self, field.name) for field in fields]
        while values and values[-1] == fields[len(values) - 1].default:
            values.pop()
        spelled = ",".join(v if isinstance(v, str) else str(v).removesuffix(".0") for v in values)
        return f"{self.name}:{spelled}" if spelled else self.name

    @classmethod
    def usage(cls) -> str:
        names = ",".join(field.name for field in dataclasses.fields(cls))
        return f"{cls.name}:{names}" if names else cls.name

    @classmethod
    def arguments_in(cls, text: str) -> list[str]:
        """The words of what follows the name in a short form."""
        most = max(len(dataclasses.fields(cls)) - 1, 0)
        return [word.strip() for word in text.split(",", most)] if text else []

    def require(self, holds: bool, what: str) -> None:
        if not holds:
            raise SkewtreeError(f"{self} is not valid: {what}.")

    def require_numbers(self, *values: object) -> None:
        numbers = all(isinstance(value, Real) and value == value for value in values)
        self.require(numbers, f"write {self.usage()} with numbers")


def parse[Kind: Strategy](spec: object, kinds: Iterable[type[Kind]], option: str) -> Kind:
    """The strategy that `spec` is or names. `option` is the parameter to blame in errors."""
    by_name = {kind.name: kind for kind in kinds}
    if isinstance(spec, tuple(by_name.values())):
        return cast(Kind, spec)
    name, _, rest = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    kind = by_name.get(name.strip().lower().replace("-", "_"))
    if kind is None:
        choices = ", ".join(kind.usage() for kind in by_name.values())
        raise SkewtreeError(
            f"{option}={spec!r} is not known.{suggestion(name, by_name)} Choose from: {choices}."
        )
    fields = dataclasses.fields(kind)
    words = kind.arguments_in(rest)
    needed = sum(field.default is dataclasses.MISSING for field in fields)
    try:
        if not needed <= len(words) <= len(fields):
            raise ValueError
        values = [
            field.type(word) if field.type in (int, float) else word
            for field, word in zip(fields, words, strict=False)
        ]
    except ValueError:
        raise SkewtreeError(f"{option}={spec!r} is not valid: write {kind.usage()}.") from None
    return kind(*values)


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
