"""Parquet files, whose columns keep the types that they were saved with."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from skewtree.data.files.opening import first_bytes, size_of
from skewtree.data.limits import check_columns, check_unpacked
from skewtree.runtime.errors import SkewtreeError

ROWS_AT_A_TIME = 2**16


def is_parquet(stream: IO[bytes]) -> bool:
    return first_bytes(stream, 5) == b"PAR1\x15"


class Parquet:
    def __init__(self, stream: IO[bytes]) -> None:
        packed = size_of(stream)
        with _damage_reported():
            self._file = pyarrow.parquet.ParquetFile(
                stream,
                pre_buffer=False,
                buffer_size=2**20,
                coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
            )
            facts, names = self._file.metadata, self._file.schema_arrow.names
            groups = [facts.row_group(i) for i in range(facts.num_row_groups)]
        check_columns(len(names))
        # A run of equal values is stored once, so each cell counts for a byte at least.
        sizes = (max(group.total_byte_size, group.num_rows * len(names)) for group in groups)
        check_unpacked(sum(sizes), packed)
        if len(set(names)) < len(names):
            raise SkewtreeError("The names of its columns repeat. Give each its own.")
        self.schema, self.group_sizes = self._file.schema_arrow, [g.num_rows for g in groups]
        self.names = [name for name in names if not re.fullmatch(r"__index_level_\d+__", name)]

    def tables(self, names: Sequence[str], groups: Sequence[int] = ()) -> Iterator[pa.Table]:
        """These columns, some rows at a time. There is always one table, if only an empty one.

        With `groups`, only those row groups are read.
        """
        with _damage_reported():
            if not self._file.metadata.num_rows:
                yield self._file.schema_arrow.empty_table().select(names)
            for group in groups or range(self._file.num_row_groups):
                for batch in self._file.iter_batches(ROWS_AT_A_TIME, [group], names, False):
                    batch.validate(full=True)
                    yield pa.Table.from_batches([batch]).select(names)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise SkewtreeError(f"The Parquet file is damaged or cut short: {error}") from error
