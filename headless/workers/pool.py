"""Spreading jobs over workers."""

import queue
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

from ..process.launch import Blender, core_count
from .jobs import Job, Outcome
from .supervisor import Supervisor

Tag = TypeVar("Tag")


class Pool(Protocol):
    @property
    def size(self) -> int: ...
    def submit(self, job: Job) -> Future[Outcome]: ...
    def close(self) -> None: ...


class LocalPool:
    """Up to `size` workers on this machine. Only those that get a job are ever started."""

    def __init__(self, blender: Blender, size: int | None = None, files: int = 0) -> None:
        """If there are known to be fewer `files` than workers, each gets more threads."""
        self.size = size or core_count()
        threads = min(4, max(1, self.size // files)) if files else 1
        self._workers = [Supervisor(blender, threads) for _ in range(self.size)]
        self._idle: queue.LifoQueue[Supervisor] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        # The threads only wait on pipes; the work is in the processes.
        self._threads = ThreadPoolExecutor(self.size)

    def submit(self, job: Job) -> Future[Outcome]:
        return self._threads.submit(self._run, job)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _run(self, job: Job) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(job)
        finally:
            self._idle.put(worker)


def run_jobs(pool: Pool, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[tuple[Tag, Outcome]]:
    """Outcomes as they finish. Jobs are drawn only as workers get near to needing them."""
    running: dict[Future[Outcome], Tag] = {}

    def finished() -> Iterator[tuple[Tag, Outcome]]:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()

    for tag, job in jobs:
        running[pool.submit(job)] = tag
        if len(running) >= 2 * pool.size:
            yield from finished()
    while running:
        yield from finished()
