"""Lookalike deletes and overwrites only what it made."""

import sqlite3
from contextlib import closing

import pytest
from PIL import Image
from shapes import chair, contents, other_model, run

from lookalike.core.formats.off import write_off
from lookalike.core.outputs import check_model_output, check_output
from lookalike.headless import api
from lookalike.headless.commands import options


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('{"shot": "precious"}')
    return {folder / name: b'{"shot": "precious"}' for name in names}


def test_an_output_may_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert options.ending(".csv")("~/report.csv") == tmp_path / "report.csv"


def test_an_index_shares_its_folder_with_the_users_files(own, tmp_path):
    root, index = own
    theirs = plant(
        index, "cache-cloth.obj", "cache-fluid/a.vdb", "migrating-birds/a.txt", "current.json"
    )
    theirs |= plant(
        index, "models/hero/model.json", f"models/{api.info(index).models['pose']['id']}/notes"
    )
    other = other_model("pose", tmp_path / "other")
    write_off(root / "new.off", chair(4))
    api.index_folders(root, index)
    api.migrate(index, models=other)
    share = api.publish(tmp_path / "share", index)
    assert theirs.items() <= contents(index).items()
    assert b'{"shot": "precious"}' not in contents(share).values()


def test_publishing_spares_the_users_files(own, tmp_path):
    _, index = own
    share = api.publish(tmp_path / "share", index)
    first = next(share.glob("snapshots/*"))
    theirs = plant(share, "snapshots/.2026-10-01/a.blend", "snapshots/0-1/index.sqlite")
    theirs |= plant(first, "notes.txt")
    for _ in range(4):
        api.publish(share, index)
    assert theirs.items() <= contents(share).items()
    assert [path.name for path in first.iterdir()] == ["notes.txt"]
    pointer = plant(share, "current.json")
    assert "not written by Lookalike" in run("publish", share, "--index", index, status=1)
    assert pointer.items() <= contents(share).items()


@pytest.mark.parametrize("name", ["index.sqlite", "writer.lock"])
def test_another_programs_file_of_our_name_is_refused(library, tmp_path, name):
    with closing(sqlite3.connect(tmp_path / name)) as database:
        database.execute("CREATE TABLE shots (name)")
    before = (tmp_path / name).read_bytes()
    assert "not written by Lookalike" in run("index", library, "--index", tmp_path, status=1)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["render", "QUERY", "--out"], "a.png"),
        (["search", "QUERY", "--index", "INDEX", "--sheet"], "a.png"),
        (["duplicates", "--index", "INDEX", "--csv"], "a.csv"),
        (["duplicates", "--index", "INDEX", "--html"], "a.html"),
    ],
)
def test_an_output_replaces_only_an_earlier_one(library, index, tmp_path, words, name):
    given = {"QUERY": library / "lamp" / "lamp0.off", "INDEX": index}
    words = [*(given.get(word, word) for word in words), tmp_path / name]
    (tmp_path / name).touch()
    for _ in range(2):
        run(*words)
    Image.new("L", (512, 512), 255).save(tmp_path / name, "PNG")
    texture = (tmp_path / name).read_bytes()
    assert "did not write it" in run(*words, status=1)
    assert (tmp_path / name).read_bytes() == texture


def test_the_unmarked_pictures_of_the_first_release_are_ours(tmp_path):
    for picture in (Image.new("L", (784, 588), 255), Image.new("RGB", (1208, 488), "#232323")):
        picture.save(tmp_path / "a.png")
        assert check_output(tmp_path / "a.png", ".png") == tmp_path / "a.png"


@pytest.mark.parametrize(
    "name",
    [
        *("model.json", "network.onnx", "metrics.json", "curves.png", "checkpoint.safetensors"),
        *("confusion.png", "lookalike.log", "tensorboard"),
    ],
)
def test_training_overwrites_no_file_of_the_users(tmp_path, name):
    plant(tmp_path, name)
    with pytest.raises(api.LookalikeError, match=name):
        check_model_output(tmp_path, "shape")
