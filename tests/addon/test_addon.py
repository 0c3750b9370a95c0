"""The add-on's operators, installed from a zip into this process's bpy."""

import importlib
import json
import shutil
import time
import zipfile
from pathlib import Path

import bpy
import numpy as np
import psutil
import pytest
from mathutils import Euler, Matrix
from shapes import add_object, box, chair, lamp, obj_text, save, table

from lookalike.core.geometry.mesh import Y_TO_Z
from lookalike.core.models.default_models import with_defaults
from lookalike.headless import api
from lookalike.headless.jobs.extension import this_platform, write_zip

# It can be found only once bpy has been imported.
addon_utils = importlib.import_module("addon_utils")
MODULE = "bl_ext.tests.lookalike"


def settle(session):
    deadline = time.monotonic() + 100
    while session.tick() and session.busy:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not session.notice


def shown(session):
    settle(session)
    assert not session.results.error
    return [tile.asset["name"] for tile in session.results.tiles]


def find(session, *objects):
    bpy.context.view_layer.update()
    for member in bpy.context.view_layer.objects:
        member.select_set(member in objects)
    bpy.context.view_layer.objects.active = objects[0]
    assert bpy.ops.lookalike.find_similar() == {"FINISHED"}
    return shown(session)


def tile_of(session, name, suffix=None):
    place = shown(session).index(name)
    if suffix:
        suffixes = [Path(asset["path"]).suffix for asset in session.results.tiles[place].formats]
        bpy.ops.lookalike.choose_format(tile=place, format=suffixes.index(suffix))
    return place


def world_size(root):
    from lookalike.bpy_render.extract import SceneGeometry, with_descendants

    objects = with_descendants([root])
    low, high = (
        SceneGeometry(bpy.context.evaluated_depsgraph_get(), objects)
        .mesh(objects, api.Limits())
        .bounds()
    )
    return (high - low).round(3).tolist()


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    root = tmp_path_factory.mktemp("assets")
    bpy.ops.wm.read_homefile(use_empty=True)
    add_object("seat", chair()).data.materials.append(bpy.data.materials.new("oak"))
    for suffix in ("glb", "fbx", "blend"):
        save(root / f"chair.{suffix}")
    (root / "chair.obj").write_text(obj_text(chair().turned(Y_TO_Z.T)))
    (root / "broken.stl").write_text("no")
    bpy.ops.wm.read_homefile(use_empty=True)
    light = add_object("lamp", lamp())
    light.asset_mark()
    light.location = (5, 5, 0)
    add_object("switch", box((0.1, 0, 0.04), (0.02, 0.02, 0.02))).parent = light
    group = bpy.data.collections.new("desk")
    group.asset_mark()
    add_object("top", table(), group)
    add_object("drawer", box((0.3, 0, 0.6), (0.3, 0.6, 0.1)), group)
    save(root / "kit.blend")
    return root


@pytest.fixture(scope="module")
def installed(tmp_path_factory, assets):
    folder = tmp_path_factory.mktemp("extensions")
    write_zip(folder / "a.zip", this_platform(), with_defaults({}), wheels=[])
    zipfile.ZipFile(folder / "a.zip").extractall(folder / "lookalike")
    repositories = bpy.context.preferences.extensions.repos
    repository = repositories.new(name="tests", module="tests", custom_directory=str(folder))
    repository.use_custom_directory = True
    addon_utils.enable(MODULE, default_set=True, handle_error=pytest.fail)
    bpy.context.preferences.addons[MODULE].preferences.own_index = str(folder / "index")
    session = importlib.import_module(f"{MODULE}.blender_addon.session").session
    bpy.ops.lookalike.add_library(directory=str(assets))
    settle(session)
    yield session
    addon_utils.disable(MODULE, default_set=True)
    repositories.remove(repository)


@pytest.fixture
def session(installed, scene):
    bpy.context.window_manager.property_unset("lookalike")
    return installed


def test_libraries_and_failures_are_listed(session, assets, tmp_path):
    assert [(one["root"], one["assets"]) for one in session.libraries()] == [(str(assets), 6)]
    assert [Path(path).name for path, _ in session.failures()] == ["broken.stl"]
    libraries = bpy.context.preferences.filepaths.asset_libraries
    added = libraries.new(name="Mine", directory=str(tmp_path))
    settle(session)
    assert ["Mine", str(tmp_path)] in session.offers
    libraries.remove(added)


def test_a_search_changes_nothing_and_groups_formats(session):
    seat = add_object("mine", chair())
    seat.matrix_world = Matrix.LocRotScale((30, -4, 2), Euler((1, 2, 3)), (3, 3, 3))
    before = [len(getattr(bpy.data, kind)) for kind in ("objects", "meshes", "images", "scenes")]
    dirty = bpy.data.is_dirty
    assert find(session, seat)[0] == "chair"
    first, *others = session.results.tiles
    assert [Path(one["path"]).suffix for one in first.formats] == [".blend", ".glb", ".fbx", ".obj"]
    assert (first.is_duplicate, [tile.is_duplicate for tile in others]) == (True, [False, False])
    assert [
        len(getattr(bpy.data, kind)) for kind in ("objects", "meshes", "images", "scenes")
    ] == before
    assert (bpy.data.is_dirty, bpy.context.selected_objects) == (dirty, [seat])


def test_the_query_is_the_object_as_it_looks_now(session):
    def triangles(*objects):
        find(session, *objects)
        return len(session.results.query["triangles"])

    parent, other = add_object("parent", box()), add_object("other", box((0, 3, 0)))
    parent.modifiers.new("array", "ARRAY")
    add_object("child", box((0, 0, 1))).parent = parent
    assert triangles(parent, other) == 48
    bpy.context.window_manager.lookalike.scope = "ACTIVE"
    assert triangles(parent, other) == 36
    assert triangles(other) == 12
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_plane_add()
    assert (triangles(other), bpy.context.mode) == (14, "EDIT_MESH")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.empty_add()
    bpy.ops.lookalike.find_similar()
    assert "shows no surface" in session.results.error


def test_options_search_again(session):
    options = bpy.context.window_manager.lookalike
    find(session, add_object("mine", lamp(1)))
    options.words, options.show_views, options.by = "DESK", True, "pose"
    assert (shown(session), list(map(len, session.results.views))) == (["desk"], [4, 4, 4])
    bpy.ops.lookalike.clear_filters()
    options.by = "both"
    assert shown(session)[0] == "lamp"
    bpy.ops.lookalike.search_from(tile=0)
    assert sorted(shown(session)) == ["chair", "desk"]
    options.follow = True
    bpy.ops.object.select_all(action="DESELECT")
    add_object("next", chair(1)).select_set(True)
    assert shown(session)[0] == "chair"


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx", ".obj"])
def test_adding_gives_a_fresh_upright_copy_at_the_cursor(session, suffix):
    find(session, add_object("mine", chair(1)))
    bpy.context.scene.cursor.location = (1, 2, 3)
    for _ in range(2):
        bpy.ops.lookalike.add(tile=tile_of(session, "chair", suffix))
        added = bpy.context.active_object
        assert (tuple(added.location), world_size(added)) == ((1, 2, 3), [0.45, 0.47, 0.97])
        assert suffix == ".obj" or added.data.materials[0].name.startswith("oak")
        added.data.vertices[0].co.z = 50
    assert "chair" not in find(session, added)


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize(
    ("name", "size"), [("lamp", [0.4, 0.4, 0.82]), ("desk", [1.2, 0.8, 0.725])]
)
def test_marked_assets_come_whole(session, name, size, link):
    find(session, add_object("mine", chair(1)))
    bpy.ops.lookalike.add(tile=tile_of(session, name), link=link)
    added = bpy.context.active_object
    assert (world_size(added), bool(bpy.data.libraries and added.instance_collection)) == (
        size,
        link,
    )
    assert not any(one.asset_data for one in bpy.context.scene.objects)
    assert name not in find(session, added)


@pytest.mark.parametrize("fit", [False, True])
def test_replacing_keeps_transform_parent_collections_and_children(session, fit):
    room = bpy.data.collections.new("room")
    bpy.context.scene.collection.children.link(room)
    floor = add_object("floor", box())
    floor.location = (0, 0, 1)
    targets = [add_object("old", box((0, 0, 1), (2, 2, 2)), room) for _ in range(2)]
    for number, target in enumerate(targets):
        target.parent, target.location, target.rotation_euler.z = floor, (number * 4, 1, 0), 0.5
    vase = add_object("vase", box())
    vase.parent, vase.location = targets[0], (0, 0, 2)
    find(session, *targets)
    places, vase_place = [one.matrix_world.copy() for one in targets], vase.matrix_world.copy()
    bpy.ops.lookalike.replace(tile=tile_of(session, "lamp"), fit=fit)
    new = sorted(bpy.context.selected_objects, key=lambda one: one.location.x)
    scale = Matrix.Scale(2 / 0.82 if fit else 1, 4)
    for one, place in zip(new, places, strict=True):
        assert np.array(one.matrix_world) == pytest.approx(np.array(place @ scale), abs=1e-5)
        assert (one.parent, one.users_collection) == (floor, (room,))
    assert (len(room.objects), "old" in bpy.data.objects, vase.parent) == (4, False, new[0])
    assert np.array(vase.matrix_world) == pytest.approx(np.array(vase_place), abs=1e-5)


def test_a_missing_file_changes_nothing(session, assets):
    mine = add_object("mine", chair(1))
    find(session, mine)
    place = tile_of(session, "desk")
    away = (assets / "kit.blend").rename(assets / "kit.away")
    try:
        with pytest.raises(RuntimeError, match="is missing"):
            bpy.ops.lookalike.replace(tile=place)
    finally:
        away.rename(assets / "kit.blend")
    assert list(bpy.data.objects) == [mine]


def test_a_shared_index_is_searched_too(session, index):
    bpy.ops.lookalike.add_library(directory=str(index))
    assert find(session, add_object("mine", table(2)))[0] == "table2"
    bpy.ops.lookalike.remove_library(index=str(index))
    assert "table2" not in shown(session)


def test_cancelling_keeps_what_is_done(session, library):
    bpy.ops.lookalike.add_library(directory=str(library))
    while session.indexing.done < 2:
        session.tick()
        time.sleep(0.005)
    bpy.ops.lookalike.cancel_indexing()
    settle(session)
    (partial,) = (one for one in session.libraries() if one["root"] == str(library))
    assert 2 <= partial["assets"] < 9
    bpy.ops.lookalike.remove_library(index=partial["index"], folder=partial["root"])
    settle(session)
    assert len(session.libraries()) == 1


def test_missing_assets_are_kept_until_the_artist_forgets_them(session, library, tmp_path):
    root = shutil.copytree(library / "lamp", tmp_path / "share")

    def count():
        settle(session)
        return sum(one["assets"] for one in session.libraries() if one["root"] == str(root))

    bpy.ops.lookalike.add_library(directory=str(root))
    assert count() == 3
    shutil.rmtree(root)
    bpy.ops.lookalike.update_libraries()
    assert (count(), session.in_doubt) == (3, 3)
    bpy.ops.lookalike.forget_missing()
    assert (count(), session.in_doubt) == (0, 0)
    bpy.ops.lookalike.remove_library(index=session.libraries()[0]["index"], folder=str(root))
    settle(session)


def services():
    return [child for child in psutil.Process().children() if "panel.service" in child.cmdline()]


def test_the_service_restarts_and_disabling_leaves_nothing(session):
    mine = add_object("mine", chair(1))
    find(session, mine)
    bpy.ops.lookalike.find_similar()
    (service,) = services()
    service.kill()
    assert shown(session)[0] == "chair"
    spool = Path(json.loads(services()[0].cmdline()[-1])["folder"])
    addon_utils.disable(MODULE)
    assert (services(), spool.exists(), dir(bpy.ops.lookalike)) == ([], False, [])
    assert not hasattr(bpy.context.window_manager, "lookalike")
    assert not bpy.app.timers.is_registered(session._timer)
    addon_utils.enable(MODULE)
