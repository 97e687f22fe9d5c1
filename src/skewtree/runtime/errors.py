"""The error and the warning that skewtree raises, and the phrasing they share."""

import difflib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: The list that takes this thread's notices, inside `noting`.
_COLLECTOR: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class SkewtreeError(ValueError):
    """Bad input. The message names the cause and says what to do. It is a `ValueError`.

    Examples
    --------
    >>> try:
    ...     st.TreeClassifier(min_samples_leaf=0).fit(X, y)
    ... except st.SkewtreeError as error:
    ...     print(error)
    min_samples_leaf must be a whole number of at least 1, not 0.
    """


class DataNotice(UserWarning):
    """A warning about the data that the user should see, though work went on.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     tree = st.TreeClassifier().fit(X.assign(id=range(len(X))), y)
    >>> any(warning.category is st.DataNotice for warning in caught)
    True
    """


def notify(message: str) -> None:
    """Warn, blaming the first caller outside the package."""
    if (notices := _COLLECTOR.get()) is not None:
        notices += [message] * (message not in notices)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith("skewtree."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataNotice, stacklevel=level)


@contextmanager
def noting(notices: list[str]) -> Iterator[None]:
    """Add the notices that the block gives to a list, once each, in place of showing them.

    Unlike `warnings.catch_warnings`, it is safe beside other threads.
    """
    token = _COLLECTOR.set(notices)
    try:
        yield
    finally:
        _COLLECTOR.reset(token)


def listing(items: Iterable[object], most: int = 12) -> str:
    """`'a', 'b' and 3 more`, for messages."""
    every = list(items)
    shown = ", ".join(repr(item) for item in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name closest to a mistyped one, or nothing."""
    spelled = {str(item).casefold(): item for item in known}
    close = difflib.get_close_matches(str(name).casefold(), spelled, n=1, cutoff=0.7)
    return f" Did you mean {spelled[close[0]]!r}?" if close else ""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def rows_named(positions: Iterable[int]) -> str:
    """`rows 3, 7 (counting from 0)`, for messages."""
    every = [int(position) for position in positions]
    return f"{'row' if len(every) == 1 else 'rows'} {listing(every, 5)} (counting from 0)"
