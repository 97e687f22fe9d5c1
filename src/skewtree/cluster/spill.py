"""Arrays that stay in a worker's memory while there is room, and go to its disk after that.

A spilled array is a view of a mapped file, so kernels read it like any other. The files have no
names: they vanish with their last array, or with the process.
"""

import mmap
import os
import tempfile
import threading
import weakref

import numpy as np
import psutil  # type: ignore[import-untyped]

from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError

#: An array stays if the process then uses less than this share of its limit. Raw values are read
#: least, so they go first. Dask itself starts to spill at 0.7, and pauses a worker at 0.8.
VALUES, CODES, ROW_SUMS = 0.35, 0.5, 0.6
#: Whatever the limit says, this share of the machine's memory is left free.
_LEFT_FREE = 0.2
#: Arrays share files, since each open map takes a file descriptor.
_FILE_BYTES = 1 << 28


class _File:
    def __init__(self, folder: str, size: int) -> None:
        self.stream = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self.stream.close)
        if hasattr(os, "posix_fallocate"):  # writing to blocks that exist is quicker
            os.posix_fallocate(self.stream.fileno(), 0, size)
        self.stream.truncate(size)
        self.map, self.used = mmap.mmap(self.stream.fileno(), size), 0


class Disk:
    """One job's share of a worker. `limit` is the worker's memory in bytes, if it has a limit."""

    def __init__(self, folder: str, limit: int | None) -> None:
        self._folder, self._limit = folder, limit
        self._lock = threading.Lock()
        self._file: _File | None = None

    def has_room(self, size: int, share: float) -> bool:
        machine = psutil.virtual_memory()
        if machine.available - size < _LEFT_FREE * machine.total:
            return False
        return not self._limit or psutil.Process().memory_info().rss + size < share * self._limit

    def put(self, array: Array) -> tuple[Array, mmap.mmap]:
        """A copy on disk, and the map that it is a view of."""
        array = np.ascontiguousarray(array)
        try:
            with self._lock:
                file = self._file
                if file is None or file.used + array.nbytes > len(file.map):
                    file = self._file = _File(self._folder, max(array.nbytes, _FILE_BYTES))
                # Written through the map, a full disk would be a crash and not an error.
                start = file.stream.seek(file.used)
                file.stream.write(array.reshape(-1).view(np.uint8).data)
                file.stream.flush()
                file.used += -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
        except OSError as error:
            raise SkewtreeError(
                f"A worker cannot spill to {self._folder}: {error.strerror or error}. Give the "
                "workers more memory, or a larger --local-directory."
            ) from error
        return np.frombuffer(file.map, array.dtype, array.size, start).reshape(
            array.shape
        ), file.map


class SpillStore:
    """Where one partition keeps its arrays."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()

    def kept(self, array: Array, share: float) -> Array:
        """The array, or a copy on disk. `share` is one of `VALUES`, `CODES` and `ROW_SUMS`."""
        small = array.nbytes < mmap.PAGESIZE or 0 in array.strides
        if small or _is_mapped(array) or self._disk.has_room(array.nbytes, share):
            return array
        copy, mapped = self._disk.put(array)
        self._maps.add(mapped)
        return copy

    def release_pages(self) -> None:
        """Hand the spilled pages that were read back to the system, which may cache them."""
        for mapped in list(self._maps) if hasattr(mmap, "MADV_DONTNEED") else ():
            mapped.madvise(mmap.MADV_DONTNEED)


def _is_mapped(array: Array) -> bool:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, memoryview) and isinstance(owner.obj, mmap.mmap)
