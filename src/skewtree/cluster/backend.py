"""All that the other packages ask of Dask. They get it from `runtime`'s `dask_backend()`."""

from skewtree.cluster.client import LOCAL, checked, connected, users_client
from skewtree.cluster.evaluate import (
    counts_by_fold,
    each_partition,
    scheme_for_cluster,
    tested_on_cluster,
)
from skewtree.cluster.files import each_piece, read_lazily
from skewtree.cluster.many_fits import collected, map_on_workers
from skewtree.cluster.prepare import on_cluster

__all__ = [
    "LOCAL",
    "checked",
    "collected",
    "connected",
    "counts_by_fold",
    "each_partition",
    "each_piece",
    "map_on_workers",
    "on_cluster",
    "read_lazily",
    "scheme_for_cluster",
    "tested_on_cluster",
    "users_client",
]
