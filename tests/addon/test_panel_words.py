"""The panel's searches by words and by pictures, and its tags."""

import time
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from artist import addon, find, panel_text, settle, shown
from layouts import Layout
from PIL import Image
from shapes import add_object, chair, lamp, save, table

from lookalike.core.formats.catalogs import CATALOG_FILE
from lookalike.headless.panel.tagging import likeliest_catalog

SEATING, ELSEWHERE, OTHER = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")
CHAIR, TABLE, LAMP = "SM_Prop_001", "SM_Prop_002", "SM_Prop_003"


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    root = tmp_path_factory.mktemp("props")
    bpy.ops.wm.read_homefile(use_empty=True)
    for name, mesh in ((CHAIR, chair()), (TABLE, table()), (LAMP, lamp())):
        add_object(name, mesh).asset_mark()
    bpy.data.objects[CHAIR].asset_data.catalog_id = SEATING
    bpy.data.objects[TABLE].asset_data.tags.new("canteen")
    save(root / "kit.blend")
    (root / CATALOG_FILE).write_text(f"VERSION 1\n{SEATING}:Furniture/Seating:Seating\n")
    return root


@pytest.fixture
def options(session):
    return bpy.context.window_manager.lookalike


@pytest.fixture
def drawing(tmp_path):
    """A table from the side, black on white."""
    pixels = np.full((200, 300, 3), 255, np.uint8)
    pixels[50:62, 20:280] = pixels[50:180, 35:47] = pixels[50:180, 253:265] = 0
    Image.fromarray(pixels).save(tmp_path / "drawing.png")
    return tmp_path / "drawing.png"


def reference(image):
    empty = bpy.data.objects.new("reference", None)
    empty.empty_display_type, empty.data = "IMAGE", image
    bpy.context.scene.collection.objects.link(empty)
    return empty


def scores(session):
    settle(session)
    return {tile.asset.name: tile.asset.score for tile in session.results.tiles}


def test_words_alone_find_by_looks(session, options):
    for words, name in (("chair", CHAIR), (" table ", TABLE)):
        options.words = words
        assert (shown(session)[0], "Nothing matches well" in panel_text()) == (name, False)
    options.words = ""
    assert (shown(session), "Type what you need" in panel_text()) == ([], True)


def test_nonsense_says_that_nothing_matches_well(session, options):
    options.words = "qzxv jjkw"
    assert (len(shown(session)), "Nothing matches well" in panel_text()) == (3, True)
    # It stays until the next answer, or the tiles would move.
    options.words = "chair"
    assert (session.results.searching, "Nothing matches well" in panel_text()) == (True, True)
    assert (shown(session)[0], "Nothing matches well" in panel_text()) == (CHAIR, False)


def test_words_join_an_object_and_either_can_be_cleared(session, options):
    options.words = "table"
    by_words = scores(session)
    find(session, mine := add_object("Cube", chair(1)))
    together = scores(session)
    assert 'Similar to Cube "table"' in panel_text()
    bpy.ops.lookalike.clear_query()
    assert (scores(session), "Similar to" in panel_text()) == (by_words, False)
    find(session, mine)
    bpy.ops.lookalike.clear_words()
    by_shape = scores(session)
    assert (options.words, shown(session)[0]) == ("", CHAIR)
    assert together[TABLE] - together[CHAIR] > by_shape[TABLE] - by_shape[CHAIR]


def test_a_copy_is_marked_though_words_steer_the_search(session, options):
    options.words = "lamp"
    find(session, add_object("Cube", table()))
    assert [tile.asset.name for tile in session.results.tiles if tile.is_duplicate] == [TABLE]


def test_only_a_block_outs_name_steers_the_search(session, options):
    def name_words(*objects):
        bpy.context.view_layer.update()
        return addon("query").object_query(bpy.context, objects, session.rules()).name_words

    mine = add_object("table_blockout.003", chair(1))
    find(session, mine)
    steered = scores(session)
    assert '"table", from its name' in panel_text()
    bpy.ops.lookalike.clear_words()
    plain = scores(session)
    assert "from its name" not in panel_text()
    assert steered[TABLE] - steered[CHAIR] > plain[TABLE] - plain[CHAIR]

    assert name_words(mine, add_object("Cube", lamp())) == "table"
    assert name_words(mine, add_object("lamp", lamp())) == ""
    mine.asset_mark()
    dense = add_object("table", table())
    dense.modifiers.new("smooth", "SUBSURF").levels = 4
    bpy.ops.lookalike.add(tile=0)
    bpy.context.object.name = "chair"
    assert [name_words(one) for one in (mine, dense, bpy.context.object)] == ["", "", ""]


def test_following_the_selection_waits_for_a_search_by_words(session, options):
    options.follow, options.words = True, "table"
    add_object("Cube", chair(1)).select_set(True)
    assert (shown(session)[0], session.results.query) == (TABLE, None)
    options.words = ""
    bpy.ops.object.select_all(action="DESELECT")
    add_object("Cylinder", lamp(1)).select_set(True)
    assert shown(session)[0] == LAMP


def test_a_picture_is_searched_with_and_shown(session, drawing, tmp_path):
    bpy.ops.lookalike.search_picture(filepath=str(drawing))
    assert (shown(session)[0], "Similar to drawing.png" in panel_text()) == (TABLE, True)
    assert "picture" in session._icons._previews
    (tmp_path / "cut.png").write_bytes(drawing.read_bytes()[:60])
    bpy.ops.lookalike.search_picture(filepath=str(tmp_path / "cut.png"))
    settle(session)
    assert (session.results.tiles, session.results.error[:7]) == ([], "'cut': ")
    with pytest.raises(RuntimeError, match="Choose a PNG"):
        bpy.ops.lookalike.search_picture(filepath=str(tmp_path / "notes.txt"))


def test_only_the_tab_takes_a_dropped_picture(session):
    def takes(kind, tab):
        region = SimpleNamespace(type=kind, active_panel_category=tab)
        return addon("search_ops").DropPicture.poll_drop(SimpleNamespace(region=region))

    places = ("UI", "Lookalike"), ("UI", "Item"), ("WINDOW", "UNSUPPORTED")
    assert [takes(*place) for place in places] == [True, False, False]


@pytest.mark.parametrize("form", ["file", "packed", "bmp"])
def test_a_reference_image_is_searched_with_and_left_as_it_is(session, drawing, form):
    bpy.ops.lookalike.search_picture(filepath=str(drawing))
    expected, path = scores(session), drawing
    if form == "bmp":
        Image.open(drawing).save(path := drawing.with_suffix(".bmp"))
    image = bpy.data.images.load(str(path))
    if form == "packed":
        image.pack()
        path.unlink()

    def state():
        files = {one: one.read_bytes() for one in drawing.parent.iterdir()}
        return files, image.filepath, image.is_dirty, tuple(image.size), len(bpy.data.images)

    before = state()
    find(session, reference(image))
    assert (scores(session), state()) == (pytest.approx(expected, abs=0.002), before)


def test_a_large_float_image_is_shrunk_and_shown_as_blender_shows_it(session):
    image = bpy.data.images.new("painted", 3000, 6, alpha=True, float_buffer=True)
    values = np.zeros((6, 3000, 4), np.float32)
    values[3:] = 0.108, 0, 0.5, 0.5
    image.pixels.foreach_set(values.ravel())
    pixels = addon("pictures").image_query(image).query.pixels
    assert (pixels.shape, pixels[:, 0].tolist()) == ((2, 1000, 4), [[128, 0, 255, 128], [0] * 4])


def test_a_reference_image_without_its_file_says_so(session, drawing):
    reference(bpy.data.images.load(str(drawing))).select_set(True)
    drawing.unlink()
    bpy.ops.lookalike.find_similar()
    assert "drawing.png has no pixels" in session.results.error


def test_a_results_tags_are_shown_searched_for_and_edited(session, options, assets):
    def tags():
        settle(session)
        return [one.tag for one in session.results.tags_of(session.results.tiles[0])]

    saved = (assets / "kit.blend").read_bytes()
    find(session, add_object("Cube", chair(1)))
    bpy.ops.lookalike.search_words(words="canteen")
    assert (shown(session)[0], session.results.query, options.words) == (TABLE, None, "canteen")
    given, *suggested = tags()
    assert (given, any("table" in tag for tag in suggested)) == ("canteen", True)
    assert "Tags: canteen, " in addon("result_ops").describe(session.results.tiles[0])
    addon("menus")._draw_menu(menu := Layout(), 0)
    assert {"canteen", *suggested, "Add Tags..."} <= set(menu.texts)

    addon("tag_ops")._draw_removals(menu := Layout(), 0)
    assert menu.texts == ["canteen", *suggested]

    # None waits for the one before it.
    bpy.ops.lookalike.add_tags(tile=0, tags="hero, level three,")
    bpy.ops.lookalike.add_tags(tile=0, tags="approved")
    bpy.ops.lookalike.remove_tag(tile=0, tag=suggested[0])
    assert set(tags()) == {"canteen", "hero", "level three", "approved", *suggested[1:]}
    options.words, options.name_filter = "chair", "hero"
    assert (shown(session), (assets / "kit.blend").read_bytes()) == ([TABLE], saved)


def marked(name, mesh):
    member = add_object(name, mesh)
    member.asset_mark()
    bpy.context.view_layer.update()
    return member.asset_data


def test_marked_assets_get_tags_and_a_catalog_that_their_library_has(session, tmp_path):
    (tmp_path / CATALOG_FILE).write_text(f"VERSION 1\n{ELSEWHERE}:Furniture/Seating:Seating\n")
    new, filed = marked("new", chair(0.3)), marked("filed", chair(0.6))
    filed.catalog_id = OTHER
    for tag in ("mine", "Chair"):
        filed.tags.new(tag)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    files = {one: one.read_bytes() for one in tmp_path.iterdir()}
    assert bpy.ops.lookalike.tag_assets() == {"FINISHED"}
    assert ("chair" in new.tags, new.catalog_id) == (True, ELSEWHERE)
    assert (filed.tags.keys()[:2], "chair" in filed.tags) == (["mine", "Chair"], False)
    assert (filed.catalog_id, "It keeps its own catalog" in panel_text()) == (OTHER, True)
    assert {one: one.read_bytes() for one in tmp_path.iterdir()} == files


def test_an_unsaved_file_is_tagged_by_its_meshes_and_only_told_of_the_catalog(session):
    with pytest.raises(RuntimeError, match="is marked as an asset"):
        bpy.ops.lookalike.tag_assets()
    hidden, seat = marked("hidden", table()), marked("seat", chair(0.3))
    bpy.data.objects["hidden"].hide_set(True)
    assert bpy.ops.lookalike.tag_assets() == {"FINISHED"}
    assert ("chair" in seat.tags, len(hidden.tags), set(seat.catalog_id)) == (True, 0, {"0", "-"})
    assert "'hidden' was skipped: show it" in panel_text()
    assert "Furniture/Seating, which this file's library does not have" in panel_text()


def test_cancelled_tagging_writes_nothing(session):
    first, tagger = marked("first", chair(0.3)), addon("tagger").tagger
    marked("second", table())
    tagger.start()
    while not tagger.done:
        tagger.step(bpy.context)
        time.sleep(0.01)
    assert ("1 of 2 assets" in panel_text(), bool(tagger.assets[0].suggestion)) == (True, True)
    bpy.ops.lookalike.cancel_tagging()
    assert (len(first.tags), bpy.ops.lookalike.tag_assets.poll()) == (0, True)


@pytest.mark.parametrize(
    ("lookalikes", "expected"),
    [
        ([("Tables", 0.9), ("Chairs", 0.8), ("Chairs", 0.7), ("", 0.7)], "Chairs"),
        ([("Tables", 0.9), ("Chairs", 0.8), ("Beds", 0.7)], ""),
        ([("Tables", 0.3)], ""),
    ],
)
def test_a_catalog_needs_most_of_the_real_lookalikes(lookalikes, expected):
    matches = [SimpleNamespace(catalog=one, score=score, copies=()) for one, score in lookalikes]
    assert likeliest_catalog(matches) == expected
