"""Searching by words and pictures, and suggested tags, on assets whose names say nothing."""

import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw
from shapes import add_object, chair, contents, lamp, run, save, table

from lookalike.core.formats.off import write_off
from lookalike.core.learning.drawing import line_drawing
from lookalike.core.search import matches, sources
from lookalike.core.search.vocabulary import meaningful_words, read_vocabulary
from lookalike.headless import api
from lookalike.headless.jobs.tags import why_no_suggestions

COLOURS = {"red": (0.8, 0.02, 0.02, 1), "blue": (0.02, 0.05, 0.8, 1)}
# What each file holds.
RED_CHAIR, BLUE_CHAIR, RED_TABLE, LAMP, MISNAMED = "p1", "p2", "p3", "p4", "Barrel"


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    import bpy

    root = tmp_path_factory.mktemp("props")
    for name, mesh, colour in (
        (RED_CHAIR, chair(), "red"),
        (BLUE_CHAIR, chair(), "blue"),
        (RED_TABLE, table(), "red"),
    ):
        bpy.ops.wm.read_homefile(use_empty=True)
        material = bpy.data.materials.new(colour)
        material.use_nodes = True
        material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = COLOURS[colour]
        add_object("thing", mesh).data.materials.append(material)
        save(root / f"{name}.glb")
    write_off(root / f"{LAMP}.off", lamp())
    write_off(root / f"{MISNAMED}.off", table(2))
    index = tmp_path_factory.mktemp("props index")
    api.index_folders(root, index)
    return root, index


@pytest.fixture(scope="module")
def searcher(props):
    with api.Searcher(props[1]) as searcher:
        yield searcher


def names(answers):
    (answer,) = answers
    return [match.name for match in answer.results]


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("red chair", RED_CHAIR),
        ("BLUE  chair", BLUE_CHAIR),
        ("roter Tisch", RED_TABLE),
        ("floor_lamp", LAMP),
        ("barrel", MISNAMED),
        ("P4", LAMP),
    ],
)
def test_words_match_looks_and_names(searcher, words, first):
    (answer,) = searcher.search(words=words)
    assert (answer.query, answer.results[0].name, answer.is_weak) == (words, first, False)
    scores = [match.score for match in answer.results]
    assert scores == sorted(scores, reverse=True)
    assert (scores[0] == 1) == (words.lower() == first.lower())


def test_nonsense_is_weak_and_no_words_are_refused(searcher):
    assert next(searcher.search(words="wjkq pzt")).is_weak
    assert [bool(one.error) for one in searcher.search(words=[" ", "lamp"])] == [True, False]
    for words, cause in (("a" * 2000, "limit"), ("\udcff", "UTF-8")):
        with pytest.raises(api.LookalikeError, match=cause):
            next(searcher.search(words=words))


def test_filters_apply_to_words(searcher):
    small = api.Filters(max_triangles=len(table().triangles))
    assert set(names(searcher.search(words="chair", filters=small))) == {RED_TABLE, MISNAMED}
    assert names(searcher.search(words="barrel", filters=api.Filters(name="p 4"))) == [LAMP]


def test_colour_changes_no_likeness_of_shape_but_words_steer_it(searcher):
    mesh = api.MeshQuery(chair(1).vertices, chair(1).triangles)
    first, second, *_ = next(searcher.search(mesh)).results
    assert first.score == pytest.approx(second.score, abs=1e-3)
    assert names(searcher.search(mesh, 2, words="red")) == [RED_CHAIR, BLUE_CHAIR]
    assert names(searcher.search(mesh, 2, words="blue")) == [BLUE_CHAIR, RED_CHAIR]


def test_pictures_on_the_command_line(props, searcher, tmp_path):
    (match,) = next(searcher.search(words=BLUE_CHAIR, k=1)).results
    (tmp_path / "shot.WEBP").write_bytes(searcher.thumbnail(match))
    drawing = Image.new("L", (400, 400), "white")
    pen = ImageDraw.Draw(drawing)
    pen.polygon([(160, 40), (240, 40), (280, 140), (120, 140)], outline=0, width=3)
    pen.line([(200, 140), (200, 350)], 0, 3)
    pen.ellipse([(150, 345), (250, 370)], outline=0, width=3)
    drawing.save(tmp_path / "drawing.png")
    (tmp_path / "cut.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    files = [tmp_path / name for name in ("shot.WEBP", "drawing.png", "cut.jpg")]
    sheet = tmp_path / "sheet.png"
    shot, drawn, cut = run("search", *files, "--index", props[1], "--sheet", sheet, status=3)
    assert [line["results"][0]["name"] for line in (shot, drawn)] == [BLUE_CHAIR, LAMP]
    assert "damaged" in cut["error"]
    before = sheet.read_bytes()
    assert "is a query" in run("search", sheet, "--index", props[1], "--sheet", sheet, status=1)
    assert sheet.read_bytes() == before


def test_each_words_option_is_a_query_and_needs_no_blender(props):
    words = ("--words", "red table", "--words", "lamp", "--blender", "/bin/false")
    lines = run("search", *words, "-k", 1, "--index", props[1])
    found = [(line["query"], line["results"][0]["name"]) for line in lines]
    assert found == [("red table", RED_TABLE), ("lamp", LAMP)]


def test_a_search_by_shape_loads_no_text_network(props):
    code = (
        "import sys; from lookalike.headless import api;"
        f"list(api.Searcher({str(props[1])!r}).search({str(props[0] / 'p4.off')!r}));"
        "sys.exit('sentencepiece' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_older_index_is_searched_by_name_until_it_is_upgraded(outdated, tmp_path):
    _, index = outdated
    Image.radial_gradient("L").save(tmp_path / "a.png")
    with api.Searcher(index) as searcher:
        (answer,) = searcher.search(words="lamp1")
        assert (answer.results[0].name, "names and tags alone" in answer.note) == ("lamp1", True)
        assert names(searcher.search(words="Stehlampe")) == []
        assert "by a picture" in next(searcher.search(tmp_path / "a.png")).error
        assert "suggests no tags" in why_no_suggestions(index)
        api.migrate(index, upgrade=True)
        (answer,) = searcher.search(words="Stehlampe")
        assert (len(answer.results), answer.note, answer.is_weak) == (3, "", False)
        assert why_no_suggestions(index) == ""


def test_suggested_tags_and_a_studios_vocabulary(props, tmp_path):
    root, index = props
    built_in = {one.name: [tag.tag for tag in one.tags] for one in api.list_tags(index)}
    assert "chair" in built_in[RED_CHAIR][0]
    assert "lamp" in built_in[LAMP][0]
    own = tmp_path / "tags.txt"
    own.write_text("Chair\r\nchair\r\n\r\n =table \r\nelephant", "utf-16")
    before = contents(root)
    lines = run("tags", "--index", index, "--vocabulary", own, "--csv", tmp_path / "tags.csv")
    firsts = {line["name"]: [tag["tag"] for tag in line["tags"][:1]] for line in lines}
    assert (firsts[BLUE_CHAIR], firsts[RED_TABLE], firsts[LAMP]) == (["Chair"], ["=table"], [])
    with (tmp_path / "tags.csv").open(encoding="utf-8-sig") as file:
        assert {row["tag"] for row in csv.DictReader(file)} == {"Chair", "'=table"}
    assert contents(root) == before


def test_peoples_tags_come_first_and_outlast_a_migration(outdated):
    root, index = outdated
    (line,) = run("tags", root / "lamp0.off", "--index", index, "--add", "Hero prop")
    assert line["tags"] == [{"tag": "Hero prop", "score": 1}]
    api.migrate(index, upgrade=True)
    given, suggested, *_ = next(api.list_tags(index, files=root / "lamp0.off")).tags
    assert (given.tag, suggested.score < 1) == ("Hero prop", True)
    api.edit_tags(root / "lamp0.off", index, remove=suggested.tag)
    assert suggested not in next(api.list_tags(index, files=root / "lamp0.off")).tags
    assert "no asset of" in run("tags", root / "none.off", "--index", index, "--add", "x", status=1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "0 tags"),
        ("café\nbar".encode("latin-1"), "UTF-8"),
        (b"a\nchair, table", "line 2"),
        (b"chair;table", "line 1"),
        pytest.param(b"x" * 200_000, "too long", id="one long line"),
    ],
)
def test_a_bad_vocabulary_is_refused(tmp_path, content, cause):
    (tmp_path / "tags.txt").write_bytes(content)
    with pytest.raises(api.LookalikeError, match=cause):
        read_vocabulary(tmp_path / "tags.txt")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("chair_blockout.003", "chair"),
        ("BO_WoodenTable2", "wooden table"),
        ("pine", "pine"),
        ("traffic_cone.001", "traffic cone"),
        ("Cube.001", ""),
        ("SM_Prop_014", ""),
        ("asdf", ""),
    ],
)
def test_a_name_helps_only_if_it_means_something(name, words):
    assert meaningful_words(name) == words


def test_a_vocabulary_may_be_a_spreadsheets_column(tmp_path):
    (tmp_path / "tags.csv").write_text('chair,,\r\n,,\r\n"table, round",,\r\nlamp;;', "utf-8-sig")
    assert read_vocabulary(tmp_path / "tags.csv") == ["chair", "table, round", "lamp"]


def test_an_open_quote_does_not_swallow_the_tags_after_it(tmp_path):
    (tmp_path / "tags.txt").write_text('"old chair\ntable\n12" pipe')
    assert read_vocabulary(tmp_path / "tags.txt") == ["old chair", "table", '12" pipe']


def test_a_common_name_does_not_hide_the_best_of_its_bearers(props, tmp_path, monkeypatch):
    root, index = props
    index = shutil.copytree(index, tmp_path / "index")
    api.edit_tags(sorted(root.iterdir()), index, add="lamp")
    with api.Searcher(index) as searcher:
        (whole,) = searcher.search(words="lamp")
        monkeypatch.setattr(sources, "SHORTLIST", 1)
        monkeypatch.setattr(matches, "_MANY_COPIES", 1)
        assert next(searcher.search(words="lamp", k=1)).results == whole.results[:1]


def test_the_cache_of_looks_is_replaced_and_published(own, tmp_path):
    root, index = own
    write_off(root / "new.off", chair(4))
    api.index_folders(root, index)
    api.publish(tmp_path / "share", index)
    for folder in (index, tmp_path / "share"):
        assert len(list(folder.rglob("cache-*look.faiss"))) == 1


def test_a_line_drawing_traces_the_outline():
    view = np.full((96, 96), 255, np.uint8)
    view[24:72, 24:72] = 120
    ink = line_drawing(view, np.random.default_rng(0)) < 200
    assert ink[48, :30].any() and ink[48, 66:].any()
    assert not ink[34:62, 34:62].any() and not ink[:16].any()
