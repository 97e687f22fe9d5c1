"""The coded columns that the student may cut: the table's own, and those that it derives."""

from typing import NamedTuple

import numpy as np

from skewtree.auto.binning import N_CODES, coded, edges_for
from skewtree.auto.teacher import TeacherOutput
from skewtree.growth.oblique import Direction, find_directions
from skewtree.runtime.arrays import Array, Flags, Floats, Integers

BITS = np.arange(N_CODES)
#: Directions are fitted to about this many rows.
_DIRECTION_ROWS = 2500


class Cut(NamedTuple):
    feature: int
    #: Bit `c` says whether rows with code `c` go to the second child.
    mask: int

    @classmethod
    def of(cls, feature: int, sides: Flags) -> Cut:
        return cls(feature, int(np.packbits(sides, bitorder="little").view("<i8")[0]))

    @property
    def opposite(self) -> Cut:
        return Cut(self.feature, ~self.mask)

    def sides(self) -> Flags:
        return (self.mask >> BITS & 1).astype(bool)


class Features:
    def __init__(
        self, taught: TeacherOutput, monotone_signs: Integers, combinable: Array, most_columns: int
    ) -> None:
        self.values, self.codes = taught.values, taught.codes
        self.nominal, self.tables = taught.coding.nominal, list(taught.coding.tables)
        #: The sign of each feature's monotone constraint, and the sum of columns that it is.
        self.monotone_signs = monotone_signs
        self.sums = [Direction((column,), (1.0,)) for column in range(len(self.codes))]
        self._combinable, self._most_columns = combinable, most_columns
        self.oblique = most_columns > 1 and len(combinable) > 1

    def __len__(self) -> int:
        return len(self.codes)

    def levels_by_code(self, feature: int) -> Integers:
        """For a nominal feature. Its rarest levels share a code."""
        return np.bincount(self.tables[feature][:-1], minlength=N_CODES)

    def line(self, direction: Direction, rows: Array | None = None) -> Floats:
        """A sum's values, added in the order in which routing adds them."""
        lines = [self.values[column] for column in direction.columns]
        lines = lines if rows is None else [line.take(rows) for line in lines]
        if direction.coefficients == (1.0,):
            return lines[0]
        with np.errstate(all="ignore"):
            return np.asarray(sum(map(np.multiply, direction.coefficients, lines, strict=True)))

    def add(self, direction: Direction, edges: Floats) -> int:
        self.codes = np.vstack(
            [self.codes, coded(self.line(direction), False, edges).astype(np.uint8)]
        )
        sign = self.monotone_signs[direction.columns[0]] if len(direction.columns) == 1 else 0
        self.nominal, self.monotone_signs = (
            np.append(self.nominal, False),
            np.append(self.monotone_signs, sign),
        )
        self.tables.append(edges)
        self.sums.append(direction)
        return len(self) - 1

    def add_directions(self, rows: Array, masses: Floats, most: int) -> None:
        """Add oblique features that part these rows' masses."""
        some = slice(None, None, len(rows) // _DIRECTION_ROWS + 1)
        rows, masses = rows[some], masses[some]
        for found in find_directions(
            self.values[np.ix_(self._combinable, rows)], masses, self._most_columns, most
        ):
            direction = found._replace(
                columns=tuple(self._combinable[list(found.columns)].tolist())
            )
            if direction not in self.sums:
                self.add(
                    direction, edges_for(self.line(direction, rows), masses.sum(axis=1) + 1e-12)
                )
