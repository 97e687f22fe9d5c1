"""The option that puts a command's work on a Dask cluster."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

from skewtree.runtime.extras import dask_backend


@Parameter(name="*", group=Group("Cluster", sort_key=8))
@dataclasses.dataclass(kw_only=True)
class ClusterOptions:
    """
    Parameters
    ----------
    scheduler
        The address of a Dask scheduler, or `local` for worker processes on this machine. That is
        the default when the table is a folder of Parquet files.
    """

    scheduler: str | None = None


@contextmanager
def cluster_for(
    data: Path, options: ClusterOptions | None, jobs: int | None = None
) -> Iterator[Any]:
    """A Dask client, or None if the command is to work in this process."""
    scheduler = options.scheduler if options else None
    if scheduler is None and not data.is_dir():
        yield None
        return
    backend = dask_backend()
    with backend.connected(backend.LOCAL if scheduler is None else scheduler, jobs) as client:
        yield client
