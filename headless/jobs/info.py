"""The `info` job."""

from contextlib import closing

from ...core.index.store import read_store
from ...core.index.summary import Summary, summarise
from ..places import PathLike, index_folder


def info(index: PathLike | None = None) -> Summary:
    with closing(read_store(index_folder(index))) as store:
        return summarise(store)
