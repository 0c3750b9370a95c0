"""Workers and whole runs that die, hang or run out of something."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from shapes import add_object, box, chair, command, read, run, save

from lookalike.core.limits import Limits
from lookalike.core.off import write_off
from lookalike.headless import api

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def hanging(scene, tmp_path):
    """A file whose linked library is a pipe, which Blender waits on for ever."""
    add_object("box", box())
    source = save(tmp_path / "source.blend")
    scene.ops.wm.read_homefile(use_empty=True)
    with scene.data.libraries.load(str(source), link=True) as (_, wanted):
        wanted.objects = ["box"]
    scene.context.scene.collection.objects.link(wanted.objects[0])
    path = save(tmp_path / "hangs" / "hangs.blend")
    source.unlink()
    os.mkfifo(source)
    return path


def is_stuck(process):
    return any(
        "partner" in task.read_text() for task in Path(f"/proc/{process.pid}/task").glob("*/wchan")
    )


def test_a_hang_costs_only_its_file(hanging, tmp_path):
    write_off(hanging.parent / "fine.off", chair())
    words = (
        "index",
        hanging.parent,
        "--index",
        tmp_path / "index",
        "--jobs",
        1,
        "--limit-seconds",
        8,
    )
    line = run(*words, status=3)[-1]
    assert (line["added"], line["failed"][0]["reason"]) == (
        1,
        "it took longer than the limit of 8 seconds",
    )


def test_a_crash_costs_only_its_file(worker, hanging, library):
    process = worker.start()
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(read, worker, hanging)
        wait_for(lambda: is_stuck(process))
        process.send_signal(signal.SIGSEGV)
        assert "crashed while reading it" in outcome.result().failure
    assert read(worker, library / "lamp" / "lamp0.off").assets


def test_running_out_of_memory_costs_only_its_file(scene, worker, library, tmp_path):
    huge = add_object("huge", box())
    for _ in range(3):
        array = huge.modifiers.new("array", "ARRAY")
        array.show_viewport, array.count = False, 200
    outcome = read(worker, save(tmp_path / "a.blend"), limits=Limits(memory_gigabytes=2))
    assert "memory" in outcome.failure
    assert read(worker, library / "lamp" / "lamp0.off").assets


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_keeps_its_work_and_leaves_no_process(own, hanging, how, request):
    root, index = own
    hanging.rename(root / "hangs.blend")
    for number in range(3):
        write_off(root / f"new{number}.off", chair(3 + number))
    running = subprocess.Popen(
        command("index", root, "--index", index, "--jobs", 2), start_new_session=True
    )
    request.addfinalizer(running.kill)
    wait_for(lambda: api.info(index).assets == 12)
    with api.Searcher(index) as searcher:
        assert next(searcher.search(root / "new1.off")).results[0].name == "new1"
    workers = psutil.Process(running.pid).children(recursive=True)
    wait_for(lambda: any(map(is_stuck, workers)))
    os.killpg(running.pid, how)
    running.wait()
    wait_for(lambda: all(map(is_gone, workers)))
    assert api.info(index).failed == []
    (root / "hangs.blend").unlink()
    report = api.index_folders(root, index)
    assert (report.added, report.unchanged) == (0, 12)


def test_a_full_disk_loses_nothing(own):
    root, index = own
    for number in range(4):
        write_off(root / f"new{number}.off", chair(3 + number))
    room = (index / "index.sqlite").stat().st_size + 12_000

    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = subprocess.run(
        command("index", root, "--index", index),
        preexec_fn=fill_disk,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "cannot be used" in done.stderr) == (1, True)
    kept = api.info(index).assets
    report = api.index_folders(root, index)
    assert (9 <= kept < 13, report.unchanged, report.added, report.failed) == (
        True,
        kept,
        13 - kept,
        [],
    )
