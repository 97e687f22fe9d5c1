"""Pickling the public classes under their public names."""

from typing import Any, SupportsIndex

import skewtree


class PickledByPublicName:
    """A user's subclass, or a class that is not public, is pickled in the usual way."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        kind, usual = type(self), super().__reduce_ex__(max(int(protocol), 2))
        package, _, rest = kind.__module__.partition(".")
        if package != "skewtree":
            return usual
        name = kind.__name__
        if name not in skewtree.__all__:
            home = rest.partition(".")[0]
            if home not in skewtree.__all__ or name not in getattr(skewtree, home).__all__:
                return usual
            name = f"{home}.{name}"
        return skewtree._unpickled_instance, (name,), usual[2]
