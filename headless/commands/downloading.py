"""Telling the user of a download, on stderr."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...core.models.downloads import LOG
from .output import progress_bar


class _Teller(logging.Handler):
    def __init__(self, show_progress: Callable[[int, int], None]) -> None:
        super().__init__()
        self._show_progress = show_progress

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self._show_progress(*progress)
        else:
            print(record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def showing_downloads() -> Iterator[None]:
    with progress_bar("Downloading", in_bytes=True) as show_progress:
        teller, level, propagates = _Teller(show_progress), LOG.level, LOG.propagate
        LOG.addHandler(teller)
        LOG.setLevel(logging.DEBUG)
        # Some libraries give the root logger a handler, which would say it all again.
        LOG.propagate = False
        try:
            yield
        finally:
            LOG.removeHandler(teller)
            LOG.setLevel(level)
            LOG.propagate = propagates
