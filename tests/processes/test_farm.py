import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from lookalike.headless import api

distributed = pytest.importorskip("distributed")


def contents(index):
    with closing(sqlite3.connect(index / "index.sqlite")) as database:
        return database.execute(
            "SELECT path, triangles, descriptors.kind, vector, image FROM files "
            "JOIN assets ON file = files.id JOIN descriptors ON descriptors.asset = assets.id "
            "JOIN thumbnails ON thumbnails.asset = assets.id ORDER BY 1, 3"
        ).fetchall()


def test_a_farm_that_loses_a_worker_builds_the_same_index(library, index, tmp_path):
    with ExitStack() as stack:

        def dask(*words):
            options = [
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            options += ["--scheduler-file", "farm.json"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *words, *options], cwd=tmp_path
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", "0")
        workers = [
            dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
            for _ in range(2)
        ]
        with distributed.Client(scheduler_file=str(tmp_path / "farm.json")) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address

        def progress(done, total):
            if done == 3:
                workers[0].kill()

        report = api.index_folders(
            library, tmp_path / "index", scheduler=address, progress=progress
        )
        assert (report.added, report.failed, workers[0].wait()) == (9, [], -9)
    assert contents(tmp_path / "index") == contents(index)
