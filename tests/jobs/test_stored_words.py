"""Finding assets by their words, and the tags that users give them."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from shapes import add_object, box, contents, save, worded_names

from lookalike.core.assets import Asset, Facts, Reading, Version
from lookalike.core.index import files
from lookalike.core.index.keys import settle_keys
from lookalike.core.index.libraries import add_library, list_libraries, save_state
from lookalike.core.index.store import read_store, write_store
from lookalike.core.index.tags import UserTags, edit_tags, user_tags
from lookalike.core.search.columns import Columns
from lookalike.core.search.reader import load_entries
from lookalike.core.search.wording import worded
from lookalike.headless import api

CATALOG = "0b7f3c1e-58a2-4d6b-9c41-7e2f5a8d3b60"
ASSETS = {
    "Cardboard_Box.obj": {},
    "SM_OldCar01.obj": {},
    "cars/Wheel.obj": {},
    "Car.obj": {},
    "Sofa.obj": {},
    "street.blend": {"name": "Prop_014", "tags": ["Car", "sci-fi"], "catalog_id": CATALOG},
    "room.blend": {"name": "Prop_015", "description": "A red\nleather sofa"},
}


def put(store, path, name="", catalog_id="", digest="", **more):
    facts = Facts("object" if name else "file", name, catalog_id, 1, [1] * 3, 1, False, [], **more)
    (library,) = list_libraries(store)
    with store.sql:
        version = Version("", digest or path)
        files.save_file(store, library, path, version, Reading([Asset(facts, {})]), "", False)


@pytest.fixture
def store(tmp_path):
    """An index without descriptors, open for reading."""
    with write_store(tmp_path / "index") as writing, writing.sql:
        add_library(writing, tmp_path / "projects" / "town")
        for path, facts in ASSETS.items():
            put(writing, path, **facts)
        settle_keys(writing)
    with closing(read_store(tmp_path / "index")) as reading:
        yield reading


def entries(store, name=""):
    with store.consistent():
        columns = Columns().caught_up(store)
        ids = columns.ids[columns.select(api.Filters(name=name), store)]
        return {entry.name: entry for entry in load_entries(store, ids.tolist())}


def tag(index, name, **edit):
    with closing(read_store(index)) as store:
        edit_tags(store, entries(store)[name].key, **edit)


def tags_in(index):
    with closing(read_store(index)) as store:
        return {name: entry.tags for name, entry in entries(store).items() if entry.tags}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CAR", {"Car": 1, "SM_OldCar01": 1, "Prop_014": 1, "Wheel": 0.6}),
        ("the red leather sofas", {"Prop_015": 0.6, "Sofa": 0.33}),
        ("street prop", {"Prop_014": 0.8, "Prop_015": 0.5}),
        ('"box* NOT terms:(', {"Cardboard_Box": 0.33}),
        *[(text, {}) for text in ("", "a", "town", "obj", "blend", "\0 * \udce9")],
    ],
)
def test_words_find_assets_best_first(store, text, expected):
    assert list(worded_names(store.folder, text).items()) == list(expected.items())


def test_the_limit_comes_after_exact_names_and_filters(store):
    with store.consistent():
        assert worded(store, "car", 2).is_exact.tolist() == [True, False]
        assert worded(store, "sm old car 01", 1).is_exact.tolist() == [True]
    assert worded_names(store.folder, "car", 1) == {"Car": 1}
    assert worded_names(store.folder, "car", 1, np.array([1, 3])) == {"Wheel": 0.6}


def test_words_follow_catalogs_and_libraries(store, tmp_path):
    for catalog, expected in (("Vehicles/Land", {"Prop_014": 0.6}), ("Props", {})):
        with write_store(store.folder) as writing, writing.sql:
            (library,) = list_libraries(writing)
            library.state.catalogs[CATALOG] = catalog
            save_state(writing, library)
        assert worded_names(store.folder, "vehicle") == expected
    with write_store(store.folder) as writing, writing.sql:
        add_library(writing, tmp_path / "projects")
    assert len(worded_names(store.folder, "town")) == len(ASSETS)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("car", {"Car", "SM_OldCar01", "Prop_014"}),
        ("old - cars", {"SM_OldCar01"}),
        ("*car*", {"Car", "SM_OldCar01", "Prop_014", "Cardboard_Box"}),
        ("*D_B*", {"Cardboard_Box"}),
        ("*board bo*", {"Cardboard_Box"}),
        ("c*r", {"Car", "SM_OldCar01", "Prop_014"}),
        ("car*fi", set()),
        ("c?r*", set()),
        ("leather", set()),
    ],
)
def test_the_name_filter_takes_whole_words_and_wildcards(store, name, expected):
    assert entries(store, name).keys() == expected


def test_an_open_reader_sees_edits_made_while_a_writer_is_busy(store):
    assert len(entries(store, "car")) == 3
    with write_store(store.folder) as writing:
        writing.sql.execute("BEGIN IMMEDIATE")
        tag(store.folder, "Prop_014", add=["rusty", " Rusty  ", "SCI-FI"], remove=["CAR"])
        tag(store.folder, "Wheel", add=["car part"])
    assert entries(store, "car").keys() == {"Car", "SM_OldCar01", "Wheel"}
    (prop,) = entries(store, "rust*").values()
    assert prop.tags == ("sci-fi", "Rusty")
    assert user_tags(store, [prop.key]) == {prop.key: UserTags(["Rusty", "SCI-FI"], ["CAR"])}
    edit_tags(store, prop.key, add=["car"], remove=["rusty"])
    assert entries(store, "car")["Prop_014"].tags == ("Car", "sci-fi")
    assert worded_names(store.folder, "rusty part") == {"Wheel": 0.5}


def test_edits_at_the_same_time_are_all_kept(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda word: tag(store.folder, "Sofa", add=[word]), "abcdefgh"))
    assert sorted(tags_in(store.folder)["Sofa"]) == list("abcdefgh")


@pytest.mark.parametrize("bad", [" ", "x" * 64, "a\nb", "\x1b[0m", "caf\udce9", "OLD"])
def test_a_bad_tag_changes_nothing(store, bad):
    with pytest.raises(api.LookalikeError, match="tag"):
        tag(store.folder, "Sofa", add=["fine", bad], remove=["old"])
    assert "Sofa" not in tags_in(store.folder)


def test_a_tag_given_before_a_move_is_recognised_is_kept(store):
    tag(store.folder, "Sofa", add=["before"])
    with write_store(store.folder) as writing, writing.sql:
        put(writing, "Couch.obj", digest="Sofa.obj")
        meanwhile = entries(store)["Couch"].key
        edit_tags(store, meanwhile, add=["during"])
        writing.sql.execute("DELETE FROM files WHERE path = 'Sofa.obj'")
        settle_keys(writing)
    assert entries(store, "during")["Couch"].tags == ("before", "during")
    edit_tags(store, meanwhile, remove=["during"])
    assert entries(store)["Couch"].tags == ("before",)


def test_a_linked_file_is_tagged_by_the_name_that_it_is_indexed_under(store, tmp_path):
    root = tmp_path / "projects" / "town"
    (tmp_path / "elsewhere").mkdir()
    root.mkdir(parents=True)
    (root / "cars").symlink_to(tmp_path / "elsewhere")
    (root / "Car.obj").symlink_to(root / "Sofa.obj")
    (tmp_path / "shortcut.obj").symlink_to(root / "Cardboard_Box.obj")
    named = [root / "cars" / "Wheel.obj", root / "Car.obj", tmp_path / "shortcut.obj"]
    api.edit_tags(named, store.folder, add="mine")
    assert entries(store, "mine").keys() == {"Wheel", "Car", "Cardboard_Box"}
    listed = [one.name for one in api.list_tags(store.folder, files=named)]
    assert listed == ["Wheel", "Car", "Cardboard_Box"]
    with pytest.raises(api.LookalikeError, match="no asset of"):
        api.edit_tags(root / "caf\udce9.obj", store.folder, add="mine")


def test_a_users_tags_lie_over_the_publishers(own, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "home"))
    _, index = own
    tag(index, "lamp0", add=["brass", "old"])
    share = api.publish(tmp_path / "share", index)
    before = contents(share)
    tag(share, "lamp0", add=["mine"], remove=["old"])
    assert (tags_in(share), contents(share)) == ({"lamp0": ("brass", "mine")}, before)
    tag(index, "lamp0", add=["new"])
    for _ in range(3):
        api.publish(share, index)
    assert len(list(share.glob("snapshots/*"))) == 3
    assert tags_in(share.rename(tmp_path / "remounted")) == {"lamp0": ("brass", "new", "mine")}
    assert tags_in(index) == {"lamp0": ("brass", "old", "new")}


@pytest.mark.parametrize("damage", ["assets WHERE id = 1", "words_data WHERE id > 10"])
def test_tags_and_words_outlast_a_repair(own, damage):
    _, index = own
    with closing(read_store(index)) as store:
        (entry,) = load_entries(store, [1])
        edit_tags(store, entry.key, add=["kept"])
    with closing(sqlite3.connect(index / "index.sqlite")) as sql, sql:
        sql.execute(f"DELETE FROM {damage}")
    assert not api.verify(index)[0].ok
    assert all(check.ok for check in api.verify(index, repair=True))
    assert worded_names(index, "kept") == {entry.name: 1}
    assert len(worded_names(index, "lamp chair table")) == 9


def test_the_first_page_alone_still_defines_every_table(store, tmp_path):
    (tmp_path / "cut").write_bytes((store.folder / "index.sqlite").read_bytes()[:4096])
    query = "SELECT sql FROM sqlite_master"
    with closing(sqlite3.connect(tmp_path / "cut")) as cut:
        cut.execute("PRAGMA writable_schema = ON")
        assert cut.execute(query).fetchall() == store.sql.execute(query).fetchall()


def test_a_damaged_file_of_tags_is_reported_and_left_alone(own, tmp_path):
    _, index = own
    with closing(read_store(index)) as store:
        key = entries(store)["lamp0"].key
        (index / "user-tags.json").write_text('{"format": 1, "looka')
        with pytest.raises(api.LookalikeError, match="is damaged"):
            edit_tags(store, key, add=["new"])
    assert [one.check for one in api.verify(index, repair=True) if not one.ok] == ["user tags"]
    with pytest.raises(api.LookalikeError, match="nothing was published"):
        api.publish(tmp_path / "share", index)
    assert (index / "user-tags.json").read_text() == '{"format": 1, "looka'


def test_format_2_is_read_as_it_is_and_gains_blenders_tags(second_run, scene, tmp_path):
    root, index, share = tmp_path / "library", tmp_path / "index", tmp_path / "share"
    made = add_object("SM_Prop", box())
    save(root / "OldCrate.blend")
    made.asset_mark()
    made.asset_data.tags.new("Barrel")
    made.asset_data.description = "Of oak"
    marked = save(root / "marked.blend")
    second_run("index", root, "--index", index)
    second_run("publish", share, "--index", index)
    for folder in (index, share):
        before = contents(folder)
        assert worded_names(folder, "marked crates") == {"OldCrate": 0.5, "SM_Prop": 0.3}
        assert all(check.ok for check in api.verify(folder))
        with api.Searcher(folder) as searcher:
            (answer,) = searcher.search(marked, filters=api.Filters(name="crate"))
        assert [match.name for match in answer.results] == ["OldCrate"]
        assert (api.info(folder).format, contents(folder)) == (2, before)
    tag(index, "SM_Prop", add=["mine"])
    with closing(read_store(index)) as open_meanwhile:
        assert entries(open_meanwhile, "mine").keys() == {"SM_Prop"}
        report = api.index_folders(root, index)
        assert (api.info(index).format, report.updated, report.unchanged) == (3, 1, 1)
        (entry,) = entries(open_meanwhile, "barrel mine").values()
    assert (entry.tags, entry.description) == (("Barrel", "mine"), "Of oak")
    shutil.move(marked, root / "moved.blend")
    assert api.index_folders(root, index).reused == 1
    assert worded_names(index, "mine oak barrel crate") == {"SM_Prop": 0.65, "OldCrate": 0.25}
