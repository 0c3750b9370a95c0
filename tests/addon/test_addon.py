"""The add-on's operators, installed from a zip into this process's bpy."""

import json
import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import bmesh
import bpy
import numpy as np
import psutil
import pytest
from artist import MODULE, addon, addon_utils, find, panel_text, panel_texts, settle, shared, shown
from layouts import Layout
from mathutils import Euler, Matrix
from shapes import add_object, box, chair, hanging_file, lamp, moved, obj_text, save, table
from stage import assert_box

from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import Y_TO_Z, join
from lookalike.headless import api


def tile_of(session, name, suffix=None):
    place = shown(session).index(name)
    if suffix:
        suffixes = [asset.path.suffix for asset in session.results.tiles[place].choices]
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


def test_libraries_and_failures_are_listed(session, assets, tmp_path):
    assert [(str(one.root), one.assets) for one in session.libraries()] == [(str(assets), 6)]
    assert [Path(path).name for path in session.failures()] == ["broken.stl"]
    libraries = bpy.context.preferences.filepaths.asset_libraries
    added = libraries.new(name="Mine", directory=str(tmp_path))
    settle(session)
    assert ("Mine", str(tmp_path)) in [(one.name, one.folder) for one in session.offers]
    libraries.remove(added)


def state_of(member):
    points = [tuple(vertex.co) for vertex in member.data.vertices]
    return (
        points,
        member.matrix_basis.copy(),
        list(member.keys()),
        member.mode,
        len(member.modifiers),
    )


def test_a_search_changes_nothing_and_groups_formats(session):
    seat = add_object("Cube", chair())
    seat.matrix_world = Matrix.LocRotScale((30, -4, 2), Euler((1, 2, 3)), (3, 3, 3))
    before = [len(getattr(bpy.data, kind)) for kind in ("objects", "meshes", "images", "scenes")]
    scene_before = state_of(seat)
    assert find(session, seat)[0] == "chair"
    first, *others = session.results.tiles
    assert [one.path.suffix for one in first.choices] == [".blend", ".glb", ".fbx", ".obj"]
    assert (first.is_duplicate, [tile.is_duplicate for tile in others]) == (True, [False, False])
    assert [
        len(getattr(bpy.data, kind)) for kind in ("objects", "meshes", "images", "scenes")
    ] == before
    assert (state_of(seat), bpy.context.selected_objects) == (scene_before, [seat])


def test_the_query_is_the_object_as_it_looks_now(session):
    def triangles(*objects):
        find(session, *objects)
        return len(session.results.query.query.triangles)

    parent, other = add_object("parent", box()), add_object("other", box((0, 3, 0)))
    parent.modifiers.new("array", "ARRAY")
    add_object("child", box((0, 0, 1))).parent = parent
    assert triangles(parent, other) == 48
    bpy.context.window_manager.lookalike.scope = "ACTIVE"
    assert triangles(parent, other) == 36
    assert triangles(other) == 12
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_plane_add()
    bpy.ops.mesh.select_all(action="DESELECT")
    assert (triangles(other), bpy.context.mode) == (14, "EDIT_MESH")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.empty_add()
    bpy.ops.lookalike.find_similar()
    assert "shows no surface" in session.results.error


def test_views_are_laid_out_wider_than_tall(session):
    rows = addon("results_panel")._wide_rows
    assert rows([[1, 2], [3, 4], [5, 6]]) == [[1, 3, 5], [2, 4, 6]]
    assert rows([[1, 2, 3], [4, 5, 6]]) == [[1, 2, 3], [4, 5, 6]]
    assert rows([]) == []


def test_options_search_again(session):
    options = bpy.context.window_manager.lookalike
    find(session, add_object("Cube", lamp(1)))
    options.name_filter, options.show_views, options.by = "DESK", True, "pose"
    assert (shown(session), list(map(len, session.results.views))) == (["desk"], [2, 2, 2])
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
    find(session, add_object("Cube", chair(1)))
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
    find(session, add_object("Cube", chair(1)))
    bpy.ops.lookalike.add(tile=tile_of(session, name), link=link)
    added = bpy.context.active_object
    assert (world_size(added), bool(bpy.data.libraries and added.instance_collection)) == (
        size,
        link,
    )
    assert not any(one.asset_data for one in bpy.context.scene.objects)
    assert name not in find(session, added)


@pytest.mark.parametrize("size", ["real", "height"])
def test_a_swap_keeps_transform_parent_collections_and_children(session, size):
    room = bpy.data.collections.new("room")
    bpy.context.scene.collection.children.link(room)
    floor = add_object("floor", box())
    floor.location = (0, 0, 1)
    targets = [add_object("old", box((0, 0, 1), (2, 2, 2)), room) for _ in range(2)]
    for number, target in enumerate(targets):
        target.parent, target.location, target.rotation_euler.z = floor, (number * 4, 1, 0), 0.5
    vase = add_object("vase", box())
    vase.data.materials.append(bpy.data.materials.new("china"))
    vase.parent, vase.location = targets[0], (0, 0, 2)
    find(session, *targets)
    places, vase_place = [one.matrix_world.copy() for one in targets], vase.matrix_world.copy()
    bpy.ops.lookalike.swap(tile=tile_of(session, "lamp"), size=size)
    assert len(bpy.context.selected_objects) == 4
    new = sorted(floor.children, key=lambda one: one.location.x)
    scale = Matrix.Scale(2 / 0.82 if size == "height" else 1, 4)
    for one, place in zip(new, places, strict=True):
        assert np.array(one.matrix_world) == pytest.approx(np.array(place @ scale), abs=1e-5)
        assert (one.parent, one.users_collection) == (floor, (room,))
    assert (len(room.objects), "old" in bpy.data.objects, vase.parent) == (4, False, new[0])
    assert np.array(vase.matrix_world) == pytest.approx(np.array(vase_place), abs=1e-5)


def test_a_missing_file_changes_nothing(session, assets):
    mine = add_object("Cube", chair(1))
    find(session, mine)
    place = tile_of(session, "desk")
    away = (assets / "kit.blend").rename(assets / "kit.away")
    try:
        with pytest.raises(RuntimeError, match="is missing"):
            bpy.ops.lookalike.swap(tile=place)
    finally:
        away.rename(assets / "kit.blend")
    assert list(bpy.data.objects) == bpy.context.selected_objects == [mine]


def test_the_redo_panel_goes_through_the_list_that_a_swap_began_with(session):
    names = find(session, add_object("Cube", chair(1)))
    token = addon("picks").picks.keep([tile.asset for tile in session.results.tiles])
    session.search(None, "")
    for step, name in (({"next": True}, names[1]), ({"previous": True}, names[-1]), ({}, names[0])):
        bpy.ops.lookalike.swap(tile=0, token=token, **step)
        assert {one["lookalike_name"] for one in bpy.context.scene.objects} == {name}
    with pytest.raises(RuntimeError, match="no longer shown"):
        bpy.ops.lookalike.swap(tile=0)


def test_many_placeholders_are_searched_as_one_and_dressed_with_a_mix(session):
    placeholders = [add_object("Cube", chair(1)) for _ in range(6)]
    for number, one in enumerate(placeholders):
        one.location.x = number
    assert find(session, *placeholders)[0] == "chair"
    asked = session.results.query
    assert (asked.label, len(asked.query.triangles)) == ("Cube, one of 6", 72)
    for name in ("chair", "lamp", "desk", "lamp"):
        bpy.ops.lookalike.tick(tile=tile_of(session, name))
    assert "Swap with a Mix of 2" in panel_text()
    bpy.ops.lookalike.swap(mix=True)
    bpy.ops.lookalike.clear_ticks()
    names = [one["lookalike_name"] for one in bpy.context.scene.objects if not one.parent]
    assert sorted(names) == ["chair"] * 3 + ["desk"] * 3


def test_one_part_of_a_placed_asset_searches_with_all_of_it(session):
    find(session, add_object("Cube", chair(1)))
    bpy.ops.lookalike.add(tile=tile_of(session, "lamp"))
    whole = session.results.tiles[tile_of(session, "lamp")].asset.triangles
    find(session, bpy.context.object.children[0])
    assert len(session.results.query.query.triangles) == whole


def test_in_edit_mode_the_selected_faces_are_the_query(session):
    both = add_object("Cube", join([chair(1), table(1)]))
    find(session, both)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    for face in bmesh.from_edit_mesh(both.data).faces[:72]:
        face.select_set(True)
    bpy.ops.lookalike.find_similar()
    assert (shown(session)[0], session.results.query.label) == ("chair", "72 faces of Cube")
    assert (len(session.results.query.query.triangles), len(bpy.data.meshes)) == (72, 1)
    bpy.ops.object.mode_set(mode="OBJECT")


def test_a_files_unit_is_chosen_and_never_guessed(session):
    find(session, add_object("Cube", chair(1)))
    for suffix, unit, height in (
        (".obj", "cm", 0.0097),
        (".obj", "STATED", 0.97),
        (".glb", "cm", 0.97),
    ):
        bpy.ops.lookalike.add(tile=tile_of(session, "chair", suffix), unit=unit)
        bpy.context.view_layer.update()
        assert bpy.context.object.dimensions.z == pytest.approx(height, rel=1e-3)


@pytest.mark.parametrize(
    ("normal", "low", "high"),
    [
        ((0, 0, 1), (-0.225, -0.235, 0), (0.225, 0.235, 0.97)),
        ((0, 0, -1), (-0.225, -0.235, -0.97), (0.225, 0.235, 0)),
        ((1, 0, 0), (0, -0.225, -0.485), (0.47, 0.225, 0.485)),
    ],
)
def test_placing_stands_on_floors_hangs_from_ceilings_and_backs_onto_walls(
    session, normal, low, high
):
    find(session, add_object("Cube", chair(1)))
    bpy.ops.lookalike.place(tile=tile_of(session, "chair"), point=(1, 2, 3), normal=normal)
    assert_box(bpy.context.object, np.add([low, high], (1, 2, 3)))


def test_near_this_size_and_filters_that_go_with_a_file(session):
    options, big = bpy.context.window_manager.lookalike, add_object("Cube", chair(1))
    big.scale = (1.4,) * 3
    everything = find(session, big)
    options.near_size = True
    assert set(everything) - set(shown(session)) == {"lamp"}
    options.min_triangles = 10**6
    assert not shown(session)
    assert all(words in panel_text() for words in ("Filtered by size, triangles", "are hiding"))
    # Opening a file changes them without a word.
    bpy.context.window_manager.property_unset("lookalike")
    bpy.ops.wm.read_homefile(use_empty=True)
    assert shown(session) == everything


def test_only_what_is_the_same_model_shares_a_tile(session, tmp_path):
    for number, pack in enumerate("abc"):
        write_off(tmp_path / "packs" / pack / "model.off", chair(1 + number / 2))
    for number in range(10):
        write_off(tmp_path / "packs" / f"v{number}.off", moved(table(2), number))
    with shared(session, tmp_path / "packs", tmp_path / "index"):
        names = find(session, add_object("Cube", table(2)))
        assert (len(session.results.tiles[0].choices), names.count("model")) == (10, 3)
        bpy.ops.lookalike.search_from(tile=names.index("model"))
        assert shown(session).count("model") == 2


def test_an_asset_under_a_linked_folder_does_not_find_itself(session, tmp_path):
    write_off(tmp_path / "elsewhere" / "wide.off", table(3))
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets" / "link").symlink_to(tmp_path / "elsewhere")
    with shared(session, tmp_path / "assets", tmp_path / "index"):
        find(session, add_object("Cube", table(3)))
        bpy.ops.lookalike.add(tile=tile_of(session, "wide"))
        assert "wide" not in find(session, bpy.context.active_object)


def test_a_file_that_hangs_does_not_hold_up_the_next_search(session, tmp_path):
    path = hanging_file(tmp_path)
    bpy.ops.wm.read_homefile(use_empty=True)
    session.search(addon("query").file_query(str(path), path.stem, "file"))
    session.tick()
    assert find(session, add_object("Cube", chair(1)))[0] == "chair"


def test_every_panel_and_menu_draws_in_every_state(session, monkeypatch):
    def texts():
        return " | ".join(panel_texts())

    settle(session)
    assert all(words in texts() for words in ("select an object", "(6)", "Not Indexed (1)"))
    options = bpy.context.window_manager.lookalike
    options.show_views, options.min_triangles = True, 1
    find(session, add_object("Cube", chair()))
    assert all(words in texts() for words in ("Similar to Cube", "Duplicate", "desk", "1 set"))
    second = session.results.tiles[1]
    tooltip = addon("place_ops").Add.description(None, SimpleNamespace(link=False, tile=1))
    assert ("%" in texts(), f"Similarity: {second.asset.score:.0%}" in tooltip) == (False, True)
    layout = Layout()
    addon("menus")._draw_actions(layout, 0)
    assert {"Add at Cursor", "GLB", "OBJ"} <= set(layout.texts)
    assert "Versions and formats: 4" in addon("result_ops").describe(session.results.tiles[0])
    options.name_filter = "nothing"
    assert (shown(session), "are hiding" in texts()) == ([], True)
    monkeypatch.setattr(session, "indexing", addon("state").Indexing([], 5, 9, time.monotonic()))
    monkeypatch.setattr(session, "in_doubt", 2)
    assert all(words in texts() for words in ("5 of 9 files", "Forget 2 Missing"))
    monkeypatch.setattr(session, "indexing", None)
    monkeypatch.setattr(session, "indexes", [])
    assert "Choose a library" in texts()


def test_more_results_and_the_folder_of_one(session, assets, monkeypatch):
    find(session, add_object("Cube", chair(1)))
    session.results.count = 1
    session.search_again()
    assert (len(shown(session)), session.results.has_more) == (1, True)
    bpy.ops.lookalike.more()
    assert (len(shown(session)), session.results.has_more) == (3, False)
    opened = []
    blender = SimpleNamespace(
        ops=SimpleNamespace(wm=SimpleNamespace(path_open=lambda filepath: opened.append(filepath)))
    )
    monkeypatch.setattr(addon("result_ops"), "bpy", blender)
    bpy.ops.lookalike.show_file(tile=0)
    assert opened == [str(assets)]


def test_the_operators_that_need_a_window(session, assets):
    """A background Blender has no clipboard, pop-up or Asset Browser, so those are stood in for."""
    menus = []
    context = SimpleNamespace(
        window_manager=SimpleNamespace(popup_menu=lambda draw, title: menus.append((draw, title))),
        asset=SimpleNamespace(
            local_id=None,
            full_library_path=str(assets / "kit.blend"),
            name="lamp",
            id_type="OBJECT",
        ),
    )
    addon("library_ops").CopyFailures.execute(None, context)
    assert context.window_manager.clipboard.startswith(f"{assets / 'broken.stl'}: ")
    addon("search_ops").FindSimilarToAsset.execute(None, context)
    assert sorted(shown(session)) == ["chair", "desk"]
    addon("menus").TileMenu.execute(SimpleNamespace(tile=0), context)
    ((draw, title),) = menus
    draw(SimpleNamespace(layout=(layout := Layout())), context)
    assert (title, layout.texts[0]) == (shown(session)[0], "Add at Cursor")


def test_a_library_that_has_moved_is_located(session, library, tmp_path):
    root = shutil.copytree(library / "lamp", tmp_path / "before")
    with shared(session, root, tmp_path / "index"):
        root.rename(tmp_path / "after")
        bpy.ops.lookalike.locate_library(
            index=str(tmp_path / "index"), folder=str(root), directory=str(tmp_path / "after")
        )
        settle(session)
        assert [one.reachable for one in session.libraries() if one.root.name == "after"] == [True]


def test_a_shared_index_is_searched_too(session, index):
    bpy.ops.lookalike.add_library(directory=str(index))
    assert find(session, add_object("Cube", table(2)))[0] == "table2"
    bpy.ops.lookalike.remove_library(index=str(index))
    assert "table2" not in shown(session)


def test_a_damaged_shared_index_does_not_stop_the_others(session, library, tmp_path):
    with shared(session, library / "table", tmp_path / "index"):
        next(tmp_path.glob("index/models/*/trunk.onnx")).write_bytes(b"cut")
        session.survey()
        assert find(session, add_object("Cube", table(2)))[0] == "desk"
        assert "damaged" in session.indexes[1].error


def test_a_query_leaves_out_what_the_artist_did_not_select(session):
    seat, hull = add_object("seat", chair()), add_object("UCX_seat", box((0, 0, 0.5)))
    hull.parent = seat
    for selected, triangles in (([seat], 72), ([seat, hull], 84)):
        find(session, *selected)
        assert len(session.results.query.query.triangles) == triangles


def test_cancelling_keeps_what_is_done(session, library):
    bpy.ops.lookalike.add_library(directory=str(library))
    while session.indexing.done < 2:
        session.tick()
        time.sleep(0.005)
    bpy.ops.lookalike.cancel_indexing()
    settle(session)
    (partial,) = (one for one in session.libraries() if str(one.root) == str(library))
    assert 2 <= partial.assets < 9
    bpy.ops.lookalike.remove_library(index=partial.index, folder=str(partial.root))
    settle(session)
    assert len(session.libraries()) == 1


def test_missing_assets_are_kept_until_the_artist_forgets_them(session, library, tmp_path):
    root = shutil.copytree(library / "lamp", tmp_path / "share")

    def count():
        settle(session)
        return sum(one.assets for one in session.libraries() if str(one.root) == str(root))

    bpy.ops.lookalike.add_library(directory=str(root))
    assert count() == 3
    shutil.rmtree(root)
    bpy.ops.lookalike.update_libraries()
    assert (count(), session.in_doubt) == (3, 3)
    bpy.ops.lookalike.forget_missing()
    assert (count(), session.in_doubt) == (0, 0)
    bpy.ops.lookalike.remove_library(index=session.libraries()[0].index, folder=str(root))
    settle(session)


@contextmanager
def as_own(session, index):
    preferences = bpy.context.preferences.addons[MODULE].preferences
    before, preferences.own_index = preferences.own_index, str(index)
    try:
        settle(session)
        yield
    finally:
        session.cancel_indexing()
        preferences.own_index, session.notice = before, ""
        settle(session)


def test_an_upgrade_is_offered_cancelled_and_finished(session, outdated, tmp_path):
    root, index = outdated

    def scores():
        return {tile.asset.name: tile.asset.score for tile in session.results.tiles}

    def wait_until(condition):
        while not condition():
            assert session.tick(), session.notice
            time.sleep(0.005)

    assert "newer search model" not in panel_text()
    with as_own(session, index):
        assert "newer search model" in panel_text()
        old_models = api.info(index).models
        find(session, add_object("Cube", lamp(0.5)))
        old_scores = scores()
        # An update that is under way gives way to the upgrade, and one that comes later joins it.
        bpy.ops.lookalike.update_libraries()
        bpy.ops.lookalike.upgrade()
        bpy.ops.lookalike.update_libraries()
        wait_until(lambda: session.indexing.is_upgrading)
        psutil.Process(session._clients["indexer"]._process.pid).suspend()
        assert "Upgrading the index" in panel_text()
        assert "newer search model" not in panel_text()
        session.results.tiles.clear()
        session.search_again()
        wait_until(lambda: not session.results.searching)
        assert scores() == old_scores
        bpy.ops.lookalike.cancel_indexing()
        settle(session)
        assert ("newer search model" in panel_text(), api.info(index).models) == (True, old_models)

        away = root.rename(tmp_path / "away")
        bpy.ops.lookalike.upgrade()
        wait_until(lambda: not session.indexing)
        assert all(words in panel_text() for words in ("3 files cannot be", "Forget 3 Missing"))

        away.rename(root)
        old_tiles = session.results.tiles
        bpy.ops.lookalike.upgrade()
        wait_until(lambda: not session.indexing)
        assert "newer search model" not in panel_text()
        assert (len(shown(session)), session.results.tiles is old_tiles) == (3, False)
        # Near This Size needs it.
        assert session.results.query.size > 0
        assert ("newer search model" in panel_text(), api.info(index).upgrade) == (False, None)


def test_an_upgrade_says_what_holds_it_up_and_can_go_on_without_that(session, outdated):
    root, index = outdated
    (root / "lamp1.off").unlink()
    (root / "lamp1.off").symlink_to(root.parent / "unplugged" / "lamp1.off")
    with as_own(session, index):
        assert not bpy.ops.lookalike.upgrade_anyway.poll()
        bpy.ops.lookalike.upgrade()
        settle(session)
        blocked = session.upgrade_blocked
        assert (blocked.files, blocked.example) == (1, root / "lamp1.off")
        assert "--allow-removals" not in blocked.reason
        assert all(words in panel_text() for words in (blocked.reason, "Upgrade Anyway"))
        dialog = SimpleNamespace(layout=Layout())
        addon("library_ops").UpgradeAnyway.draw(dialog, None)
        assert "no longer find the assets in 1 file" in " ".join(dialog.layout.texts)
        bpy.ops.lookalike.upgrade_anyway()
        assert sorted(find(session, add_object("Cube", lamp(0.5)))) == ["lamp0", "lamp2"]
        assert ("Upgrade" in panel_text(), api.info(index).upgrade) == (False, None)


def test_an_outdated_shared_index_only_says_so(session, outdated, tmp_path):
    share = api.publish(tmp_path / "share", outdated[1])
    bpy.ops.lookalike.add_library(directory=str(share))
    settle(session)
    text = panel_text()
    bpy.ops.lookalike.remove_library(index=str(share))
    settle(session)
    assert ("Uses an older model" in text, "newer search model" in text) == (True, False)


def services():
    return [
        child
        for child in psutil.Process().children()
        if "panel.service" in " ".join(child.cmdline())
    ]


def test_the_service_restarts_and_disabling_leaves_nothing(session):
    mine = add_object("Cube", chair(1))
    find(session, mine)
    bpy.ops.lookalike.find_similar()
    (service,) = services()
    service.kill()
    assert shown(session)[0] == "chair"
    spool = Path(json.loads(services()[0].cmdline()[-1])["folder"])
    addon_utils.disable(MODULE)
    assert (services(), spool.exists(), dir(bpy.ops.lookalike)) == ([], False, [])
    assert not hasattr(bpy.context.window_manager, "lookalike")
    assert not session._timer.is_running
    addon_utils.enable(MODULE)
