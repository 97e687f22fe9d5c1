"""Names for an export's outputs that clash with nothing."""

from collections.abc import Iterable
from itertools import count

#: In bytes. PostgreSQL cuts names at 63, and a number may follow.
_LONGEST = 58


def unique_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Each name, with `_2`, `_3`, ... where it is taken in any mix of upper and lower case."""
    used, names = {name.casefold() for name in taken}, []
    for name in wanted:
        stem = name.encode()[:_LONGEST].decode(errors="ignore").rstrip()
        tries = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        names.append(next(each for each in tries if each.casefold() not in used))
        used.add(names[-1].casefold())
    return names
