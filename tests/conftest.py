"""Shared fixtures."""

import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import pytest
from huggingface_hub import constants as hub
from hypothesis import settings

RELEASES = {"0.1.0": "9a32579", "0.2.0": "9a681cc", "0.4.0": "4759ee4"}
ROOT = Path(__file__).parents[1]

# The hub's client overflows a system call with a time-out of over 24 days. Its pytest plugin has
# read the environment by now, so the constant is changed too. The tests' own processes inherit it.
hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, 86_400)
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(hub.HF_HUB_ETAG_TIMEOUT)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Tests run side by side, so a job in one starts a single Blender, unless it asks for more."""
    # Any earlier, and xdist would start only one process itself.
    os.environ["PYTHON_CPU_COUNT"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the user's own index or cache."""
    home = tmp_path_factory.mktemp("home")
    os.environ["LOOKALIKE_HOME"] = str(home)
    # Building the shipped models takes a minute, so parallel runs share them.
    if "PYTEST_XDIST_WORKER" in os.environ:
        (shared := tmp_path_factory.getbasetemp().parent / "models").mkdir(exist_ok=True)
        (home / "cache").mkdir()
        (home / "cache" / "models").symlink_to(shared)
    return home


@pytest.fixture
def tmp_path(tmp_path):
    """Every index holds 150 MB of networks, which would add up to over 20 GB in a run."""
    yield tmp_path
    for file in [*tmp_path.rglob("*.onnx"), *tmp_path.rglob("*.zip")]:
        with suppress(OSError):
            file.unlink()


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Three chairs, three tables and three lamps, as class folders of OFF files."""
    from shapes import KINDS

    from lookalike.core.formats.off import write_off

    root = tmp_path_factory.mktemp("library")
    for name, build in KINDS.items():
        for number in range(3):
            write_off(root / name / f"{name}{number}.off", build(number))
    return root


@pytest.fixture(scope="session")
def index(library, tmp_path_factory):
    from lookalike.headless import api

    folder = tmp_path_factory.mktemp("index")
    assert api.index_folders(library, folder, jobs=2).added == 9
    return folder


@pytest.fixture
def own(library, index, tmp_path):
    """A library and its index that a test may change."""
    from lookalike.headless import api

    root, folder = tmp_path / "library", tmp_path / "index"
    shutil.copytree(library, root)
    shutil.copytree(index, folder)
    api.move_library(library, root, folder)
    assert api.index_folders(root, folder).unchanged == 9
    return root, folder


def released_command(release, tmp_path_factory):
    """Runs the command line of a release, and returns its JSON."""
    from shapes import run

    if not (ROOT / ".git").exists():
        pytest.skip("needs the repository's history")
    package = tmp_path_factory.mktemp("released") / "lookalike"
    archive = ["git", "archive", RELEASES[release], "core", "bpy_render", "headless"]
    with tarfile.open(fileobj=BytesIO(subprocess.check_output(archive, cwd=ROOT))) as files:
        files.extractall(package, filter="data")
    (package / "__init__.py").touch()
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    version = [sys.executable, "-m", "lookalike.headless.cli", "--version"]
    assert subprocess.check_output(version, env=environment).split()[-1] == release.encode()
    return lambda *words, **options: run(*words, env=environment, **options)


@pytest.fixture(scope="session")
def old_run(tmp_path_factory):
    return released_command("0.1.0", tmp_path_factory)


@pytest.fixture(scope="session")
def second_run(tmp_path_factory):
    return released_command("0.2.0", tmp_path_factory)


@pytest.fixture(scope="session")
def fourth_run(tmp_path_factory):
    return released_command("0.4.0", tmp_path_factory)


@pytest.fixture(scope="session")
def first_release_index(old_run, library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first_release")
    old_run("index", library / "lamp", "--index", folder)
    return folder


@pytest.fixture
def outdated(first_release_index, library, tmp_path):
    """Three lamps and their index with the models of release 0.1.0, which a test may change."""
    from lookalike.headless import api

    root = shutil.copytree(library / "lamp", tmp_path / "lamps")
    folder = shutil.copytree(first_release_index, tmp_path / "Zoë's index")
    api.move_library(library / "lamp", root, folder)
    return root, folder


@pytest.fixture(scope="session")
def worker():
    from lookalike.headless.process.launch import Blender
    from lookalike.headless.workers.supervisor import Supervisor

    worker = Supervisor(Blender.find())
    yield worker
    worker.close()


@pytest.fixture
def scene():
    """An empty Blender session in this process."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy
