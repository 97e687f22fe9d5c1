"""Strategies: small frozen objects with a short form, such as `renyi:2` for `Renyi(q=2)`."""

import dataclasses
from collections.abc import Iterable
from numbers import Real
from typing import ClassVar, TypeVar, cast

from skewtree.runtime.errors import SkewtreeError, suggestion
from skewtree.runtime.pickling import PickledByPublicName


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


Kind = TypeVar("Kind", bound=Strategy)


def parse(spec: object, kinds: Iterable[type[Kind]], option: str) -> Kind:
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
