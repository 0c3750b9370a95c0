"""Workers and whole runs that die, hang or run out of something."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from shapes import (
    add_object,
    box,
    chair,
    command,
    counts,
    hanging_file,
    read,
    run,
    save,
)

from lookalike.core.descriptors.pose import PoseModel
from lookalike.core.formats.off import write_off
from lookalike.core.limits import Limits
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
    return hanging_file(tmp_path)


def is_stuck(process):
    with suppress(OSError):
        tasks = Path(f"/proc/{process.pid}/task").glob("*/wchan")
        return any("partner" in task.read_text() for task in tasks)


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
    # It was waiting, as on a share that has stalled.
    assert api.info(tmp_path / "index").failed == []


def outcome_of_signals(worker, path, how, times):
    """Signal each worker that gets stuck on the file."""
    with ThreadPoolExecutor() as threads:
        outcome, signalled = threads.submit(read, worker, path), []
        for _ in range(times):
            (process,) = wait_for(
                lambda: set(filter(is_stuck, psutil.Process().children())) - set(signalled)
            )
            process.send_signal(how)
            signalled.append(process)
        return outcome.result()


@pytest.mark.parametrize(
    ("how", "reason", "passing"),
    [
        (signal.SIGSEGV, "crashed while reading it", False),
        (signal.SIGTERM, "was stopped", True),
        (signal.SIGKILL, "was killed", True),
    ],
)
def test_only_a_repeated_crash_is_the_files_fault(worker, hanging, library, how, reason, passing):
    (fault,) = outcome_of_signals(worker, hanging, how, times=2).faults
    assert (reason in fault.reason, fault.passing) == (True, passing)
    assert read(worker, library / "lamp" / "lamp0.off").assets


def test_a_killed_worker_costs_nothing(own):
    root, index = own
    others = psutil.Process().children()
    for number in range(3):
        write_off(root / "chair" / f"chair{number}.off", chair(3 + number))

    def kill(done, total):
        for child in psutil.Process().children() if done == 1 else []:
            if child not in others:
                child.terminate()

    report = api.index_folders(root, index, jobs=1, progress=kill)
    assert (report.updated, report.failed) == (3, [])


@pytest.mark.parametrize("cause", ["ImportError", "memory"])
def test_a_fault_of_the_machine_is_not_recorded(own, tmp_path, cause):
    root, index = own
    write_off(root / "new.off", chair(3))
    write_off(root / "lamp" / "lamp0.off", chair(4))
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "scipy.py").write_text("raise ImportError('half installed')")
    words, environment = ["index", root, "--index", index], dict(os.environ)
    if cause == "memory":
        words += ["--limit-memory-gb", 0.2]
    else:
        environment["PYTHONPATH"] = str(tmp_path / "broken")
    (line,) = run(*words, status=3, env=environment)
    assert [cause in failure["reason"] for failure in line["failed"]] == [True, True]
    assert (api.info(index).assets, api.info(index).failed) == (9, [])
    assert counts(api.index_folders(root, index)) == (1, 1, 8, 0)


def test_an_asset_that_runs_away_costs_only_itself(scene, worker, tmp_path):
    for name in "abc":
        add_object(name, box()).asset_mark()
    for _ in range(3):
        array = scene.data.objects["b"].modifiers.new("array", "ARRAY")
        array.show_viewport, array.count = False, 200
    outcome = read(worker, save(tmp_path / "a.blend"), limits=Limits(memory_gigabytes=2))
    assert [facts.name for facts, _ in outcome.assets] == ["a", "c"]
    assert [(fault.name, "memory" in fault.reason) for fault in outcome.faults] == [("b", True)]


def test_a_time_out_is_the_files_fault_only_if_it_kept_the_worker_busy(scene, worker, tmp_path):
    slow = add_object("slow", box())
    for name in ("Cube", "Slow"):
        modifier = slow.modifiers.new(name, "REMESH")
        modifier.show_viewport, modifier.voxel_size = False, 0.0008
    (fault,) = read(worker, save(tmp_path / "a.blend"), limits=Limits(seconds=2)).faults
    assert ("longer than the limit" in fault.reason, fault.passing) == (True, False)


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
        command("index", root, "--index", index, "--jobs", 2),
        start_new_session=True,
        # A suite that was started in the background ignores Ctrl-C, and its children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    request.addfinalizer(running.kill)
    wait_for(lambda: api.info(index).assets == 12)
    with api.Searcher(index) as searcher:
        assert next(searcher.search(root / "new1.off")).results[0].name == "new1"
    workers = psutil.Process(running.pid).children(recursive=True)
    wait_for(lambda: any(map(is_stuck, workers)))
    os.killpg(running.pid, how)
    assert running.wait(60) == (130 if how == signal.SIGINT else -how)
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


def test_an_error_in_a_network_outside_blender_costs_only_its_asset(own, tmp_path, monkeypatch):
    """As with --blender, where the worker has none of our libraries."""
    root, index = own
    hidden = "import importlib.util as u; f = u.find_spec\n"
    hidden += "u.find_spec = lambda name, *more: None if name == 'PIL' else f(name, *more)"
    (tmp_path / "sitecustomize.py").write_text(hidden)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    write_off(root / "fine.off", chair(3))
    write_off(root / "box.off", box())
    describe = PoseModel.describe
    monkeypatch.setattr(
        PoseModel,
        "describe",
        lambda model, surface: 1 / 0 if len(surface.triangles) == 12 else describe(model, surface),
    )
    report = api.index_folders(root, index, jobs=1)
    assert (report.added, [one.path.name for one in report.failed]) == (1, ["box.off"])
    assert "ZeroDivisionError" in report.failed[0].reason
