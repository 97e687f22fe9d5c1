"""How large an input may be. Each limit is above real use, and is listed in docs/limits.md."""

from skewtree.runtime.errors import SkewtreeError

MOST_ROWS = 2**31 - 1
#: That the rows stand for, by their counts. Up to here, a float holds every whole number.
MOST_CASES = 10**15
MOST_COLUMNS = 100_000
MOST_LEVELS = 100_000
#: Characters in a line of a text file.
LONGEST_LINE = 16 * 2**20
#: Cells from a sheet's first to its last, filled or not: the workbook reader holds them all.
MOST_SHEET_CELLS = 100_000_000
#: A compressed file may always unpack to this many bytes, and beyond that by this factor.
FREE_UNPACKED, MOST_EXPANSION = 256 * 2**20, 200


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise SkewtreeError(
            f"The table has {count:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Are its rows and columns swapped?"
        )


def check_levels(count: int, name: str) -> None:
    if count > MOST_LEVELS:
        raise SkewtreeError(
            f"Column {name!r} has {count:,} levels, and the limit is {MOST_LEVELS:,}. "
            "Drop it, or group its levels."
        )


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_UNPACKED, MOST_EXPANSION * packed):
        raise SkewtreeError(
            f"The file unpacks to more than {FREE_UNPACKED >> 20} MB and more than "
            f"{MOST_EXPANSION} times its size, which is the limit. If you trust it, save it as "
            "plain CSV."
        )
