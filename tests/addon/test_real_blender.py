"""The real zip in a real Blender, named by LOOKALIKE_TEST_BLENDER.

LOOKALIKE_TEST_LIBRARY and LOOKALIKE_TEST_QUERY (a .glb) replace the generated assets. Screenshots
are left in the test's temporary folder.
"""

import json
import os
import shutil
import subprocess
import sys

import psutil
import pytest
from gui.driver import Gui, environment, install, wait_for
from shapes import add_object, chair, run, save

from lookalike.headless import api

BLENDER = os.environ.get("LOOKALIKE_TEST_BLENDER")
pytestmark = [
    pytest.mark.skipif(not BLENDER, reason="no Blender was named"),
    pytest.mark.timeout(1800),
]

# From the sidebar's top left corner, in Blender's default layout.
TAB, FIRST_OFFER, FIELD, FIND = (278, 177), (130, 86), (130, 51), (110, 85)
CLEAR_QUERY, FIRST_PICTURE, FIRST_NAME = (237, 236), (70, 330), (60, 424)
FIRST_MENU = (119, 424)
# On the screen: the redo panel's header while it is closed, and its arrow for the next result.
REDO, NEXT = (75, 880), (136, 785)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    ((zip_path, _),) = api.build_extensions(folder)
    # bpy 5.3 sets OCIO behind Python's back, to a file that an older Blender crashes on.
    validate = [BLENDER, "--command", "extension", "validate", zip_path]
    subprocess.run(validate, check=True, env=environment(folder))
    install(BLENDER, folder, zip_path)
    return folder


def in_blender(folder, *words):
    command = [BLENDER, "--background", "--command", "lookalike", *map(str, words), "--json"]
    output = subprocess.check_output(command, env=environment(folder), text=True)
    return [json.loads(line) for line in output.splitlines()]


def test_the_command_line_inside_blender_and_with_it(folder, library, index, tmp_path):
    assert in_blender(folder, "index", library, "--index", tmp_path / "inside")[-1]["added"] == 9
    # Unlike this process's own environment, os.environ lacks the OCIO setting that bpy 5 exports,
    # which an older Blender cannot load.
    words = "index", library, "--index", tmp_path / "with", "--blender", BLENDER
    assert run(*words, env=os.environ)[-1]["added"] == 9
    query = library / "lamp" / "lamp1.off"
    (expected,) = run("search", query, "--index", index)
    for name in ("inside", "with"):
        (found,) = in_blender(folder, "search", query, "--index", tmp_path / name)
        scores = {match["name"]: match["score"] for match in found["results"]}
        assert scores == pytest.approx(
            {m["name"]: m["score"] for m in expected["results"]}, abs=0.06
        )


def test_training_inside_blender(folder, library, tmp_path):
    python = os.environ.get("LOOKALIKE_TEST_TRAIN_PYTHON", sys.executable)
    words = (
        "train",
        "mlvcnn",
        library,
        "--out",
        tmp_path / "model",
        "--epochs",
        3,
        "--python",
        python,
    )
    assert in_blender(folder, *words)[-1]["nn"] == 100
    words = "index", library, "--index", tmp_path / "index", "--model", tmp_path / "model"
    assert in_blender(folder, *words)[-1]["added"] == 9


@pytest.mark.skipif(not shutil.which("xdotool"), reason="needs Xvfb and xdotool")
def test_an_artist_indexes_searches_adds_swaps_places_and_undoes(folder, library, scene, request):
    add_object("Cube", chair(0.5))
    query = os.environ.get("LOOKALIKE_TEST_QUERY") or str(save(folder / "query.glb"))
    assets = os.environ.get("LOOKALIKE_TEST_LIBRARY") or str(library)
    gui = Gui(BLENDER, folder)
    request.addfinalizer(gui.close)

    def click(place):
        left, top, _ = gui.sidebar()
        gui.click(left + place[0], top + place[1])

    def objects():
        return gui.ask("sorted(one.name for one in bpy.data.objects)")

    def undo():
        gui.point(400, 500)
        gui.send("key", "ctrl+z")

    gui.ask(
        "libraries = bpy.context.preferences.filepaths.asset_libraries\n"
        f"libraries.new(name='Props', directory={assets!r})\n"
        "bpy.data.batch_remove(list(bpy.data.objects))\n"
        f"bpy.ops.import_scene.gltf(filepath={query!r})\n"
        "bpy.ops.view3d.view_selected()\n"
        "area.spaces.active.shading.color_type = 'TEXTURE'\n"
        "bpy.ops.ed.undo_push(message='set up')"
    )
    gui.point(400, 700)
    gui.send("key", "Escape")
    gui.send("key", "n")
    wait_for(lambda: gui.sidebar()[2] > 100)
    gui.screenshot("0-opened")
    click(TAB)
    wait_for(lambda: gui.ask("session.indexes is not None"))
    gui.screenshot("1-empty")
    click(FIRST_OFFER)
    wait_for(lambda: gui.ask("session.indexing and session.indexing.done > 3"))
    gui.screenshot("2-indexing")
    wait_for(lambda: gui.ask("not session.busy"), seconds=1500)

    before = objects()
    state = "bpy.data.is_dirty, len(bpy.context.window_manager.operators), bpy.context.object.name"
    gui.ask(f"bpy.ops.wm.save_as_mainfile(filepath={str(folder / 'scene.blend')!r})")
    untouched = gui.ask(state)
    click(FIND)
    wait_for(lambda: gui.ask("len(session.results.tiles) and not session.busy"))
    gui.screenshot("3-results")
    assert gui.ask(state) == untouched
    best = gui.ask("session.results.tiles[0].asset.path")
    assert "chair" in best.lower()

    gui.ask("bpy.context.scene.cursor.location.x = -bpy.context.object.dimensions.x * 1.5\n0")
    click(FIRST_NAME)
    gui.screenshot("4-added")
    assert gui.ask("bpy.context.object['lookalike_path']") == best
    assert set(objects()) > set(before)
    undo()
    assert objects() == before

    click(FIRST_MENU)
    gui.screenshot("5-menu")
    gui.send("key", "Escape")
    click(FIRST_PICTURE)
    assert not set(objects()) & set(before)
    gui.click(*REDO)
    gui.click(*NEXT)
    gui.screenshot("6-swapped")
    source = "bpy.context.object['lookalike_path']"
    assert gui.ask(source) == gui.ask("session.results.tiles[1].asset.path")
    undo()
    assert objects() == before

    click(FIELD)
    gui.send("type", "lamp")
    gui.send("key", "Return")
    wait_for(lambda: gui.ask("session.results.steering_words == 'lamp' and not session.busy"))
    gui.screenshot("7-object-and-words")
    click(CLEAR_QUERY)
    wait_for(lambda: gui.ask("session.results.is_by_words_alone and not session.busy"))
    gui.screenshot("8-words")
    assert "lamp" in gui.ask("session.results.tiles[0].asset.path").lower()

    click(FIRST_PICTURE)
    gui.point(300, 600)
    gui.send("key", "Escape")
    assert objects() == before
    click(FIRST_PICTURE)
    gui.click(300, 600)
    gui.screenshot("8-placed")
    assert "lamp" in gui.ask(source)
    assert gui.ask("bpy.context.object.location.xy.length") > 0.1
    undo()
    assert objects() == before

    tags = "bpy.context.object.asset_data.tags.keys()"
    gui.ask(
        "bpy.context.object.asset_mark()\n"
        "bpy.ops.ed.undo_push(message='marked')\n"
        "bpy.ops.lookalike.tag_assets('INVOKE_DEFAULT', True)"
    )
    assert "chair" in " ".join(wait_for(lambda: gui.ask(tags)))
    undo()
    assert gui.ask(tags) == []

    gui.ask("area.spaces.active.show_region_ui = False\nsession.results.tiles.clear()")
    gui.click(400, 200, button=3)
    gui.screenshot("9-context-menu")
    gui.send("key", "Up", "Up", "Return")
    wait_for(lambda: gui.ask("len(session.results.tiles) and sidebar.width > 100"))

    helpers = psutil.Process(gui.process.pid).children(recursive=True)
    gui.ask("bpy.app.timers.register(lambda: bpy.ops.wm.quit_blender() and None, first_interval=1)")
    assert gui.process.wait(60) == 0
    assert helpers
    assert not psutil.wait_procs(helpers, timeout=10)[1]
    assert "Traceback" not in (folder / "blender.log").read_text()
