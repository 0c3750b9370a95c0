"""The Windows zip's own code, models and wheels, in a Windows Python that has bpy.

LOOKALIKE_TEST_WINDOWS_PYTHON is the command that runs that Python, natively or under Wine.
"""

import json
import os
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import bpy
import pytest
from shapes import add_object, chair, run, save

from lookalike.headless import api

PYTHON = os.environ.get("LOOKALIKE_TEST_WINDOWS_PYTHON", "")
BELOW_NORMAL_PRIORITY = 0x4000
pytestmark = [
    pytest.mark.skipif(not PYTHON, reason="no Windows Python was named"),
    pytest.mark.timeout(1800),
]


def windows_python(*words):
    command = [PYTHON] if os.name == "nt" else shlex.split(PYTHON)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output([*command, *map(str, words)], env=environment, text=True)


def install(zip_path, packages):
    """Unpack the add-on, and the wheels for this Python, as Blender does."""
    tag = windows_python("-c", "import sys; print(f'-cp3{sys.version_info.minor}-')").strip()
    shutil.unpack_archive(zip_path, packages / "lookalike")
    for wheel in (packages / "lookalike" / "wheels").iterdir():
        if tag in wheel.name or wheel.name.endswith("-none-any.whl"):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(packages)


def add_linking_file(folder, source):
    bpy.ops.wm.read_homefile(use_empty=True)
    add_object("chair", chair(1))
    save(source)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(source), link=True) as (_, linked):
        linked.objects = ["chair"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.data.libraries[0].filepath = f"//..\\{source.name}"
    save(folder / "linking.blend", relative_remap=False)


@pytest.fixture(scope="module")
def folder(library, tmp_path_factory):
    # Everything lies under a name that no Windows code page can spell.
    folder = tmp_path_factory.mktemp("windows") / "Zoë 山田"
    (folder / "temp").mkdir(parents=True)
    ((zip_path, _),) = api.build_extensions(folder, ["windows-x64"])
    install(zip_path, folder / "packages")
    add_linking_file(shutil.copytree(library, folder / "library"), folder / "source.blend")
    api.index_folders(folder / "library", folder / "expected")
    return folder


@pytest.fixture(scope="module")
def found(folder):
    windows_python(Path(__file__).with_name("on_windows.py"), folder)
    return json.loads((folder / "found.json").read_text())


def test_the_zip_needs_no_package_but_its_own_and_blenders(found):
    assert all(found["checks"].values()), found["checks"]
    assert set(found["foreign"]) <= {"bpy", "cython", "numpy"}


def test_indexing_and_searching_agree_with_this_python(folder, found):
    assert found["first run"]["added"] == 10
    query = folder / "library" / "lamp" / "lamp1.off"
    (expected,) = run("search", query, "--index", folder / "expected")
    scores = {match["name"]: match["score"] for match in expected["results"]}
    assert found["scores"] == pytest.approx(scores, abs=0.06)


def test_a_published_index_gives_the_same_results(found):
    assert found["published scores"] == found["scores"]


def test_words_match_looks_and_names(found):
    seen, written = found["by words"]
    assert (seen[:-1], written) == ("lamp", "table2")


def test_a_rewrite_that_keeps_size_and_time_is_noticed(found):
    assert found["updated"] == 1


def test_the_panels_service_indexes_at_low_priority_and_searches(found):
    assert found["panel"]["failed"] == []
    assert found["panel"]["priority"] == BELOW_NORMAL_PRIORITY
    assert found["panel"]["names"][0] == "chair1"
