import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapes import (
    add_object,
    box,
    chair,
    drum,
    lamp,
    moved,
    obj_text,
    run,
    save,
    subdivided,
    table,
)

from lookalike.core.congruence import Shape, are_near, are_same
from lookalike.core.mesh import Mesh, join, normalise
from lookalike.core.off import write_off
from lookalike.headless import api

CUSHIONED = join([chair(), box((0, -0.02, 0.465), (0.36, 0.36, 0.03))])
ONE_ARM = join([chair(), box((0.21, 0.02, 0.63), (0.05, 0.37, 0.04))])
SHEET = Mesh(np.array([[0, 0, 0], [2, 0, 0], [0.3, 1, 0.0]]), np.array([[0, 1, 2]]))


def shape(mesh):
    return Shape(normalise(mesh)[0])


def mirrored(mesh):
    return replace(mesh, vertices=mesh.vertices * [-1, 1, 1])


@given(
    seed=st.integers(0, 10**6),
    mesh=st.sampled_from([ONE_ARM, table(), lamp(), box(), SHEET, drum(1, 1, 1, sides=64)]),
    cut=st.booleans(),
)
def test_a_moved_or_subdivided_copy_is_the_same(seed, mesh, cut):
    assert are_same(shape(mesh), shape(moved(subdivided(mesh) if cut else mesh, seed)))


def test_other_diagonals_and_doubled_faces_are_the_same():
    assert are_same(shape(chair()), shape(chair(other_diagonal=True)))
    assert are_same(shape(chair()), shape(join([chair(), chair(other_diagonal=True)])))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (chair(), CUSHIONED),
        (chair(), join([chair(), box((0, 0.235, 0.8), (0.01, 0.01, 0.01))])),
        (ONE_ARM, mirrored(ONE_ARM)),
        (box(), box(size=(1, 1, 1.01))),
        (box(), box().with_faces(np.arange(12) % 6 > 0)),
        tuple(box(size=(1, 1.1, 1.25)).with_faces(np.arange(12) % 6 != side) for side in (0, 5)),
        (drum(1, 1, 1, sides=16), drum(1, 1, 1, sides=32)),
    ],
)
def test_any_real_difference_is_not_the_same(first, second):
    assert not are_same(shape(first), shape(second))
    assert not are_same(shape(second), shape(first))


def test_near_copies():
    assert are_near(shape(ONE_ARM), shape(moved(mirrored(ONE_ARM), 0)))
    assert are_near(shape(drum(1, 1, 0.5, sides=24)), shape(drum(1, 1, 0.5, sides=96)))
    assert not are_near(shape(chair()), shape(table()))


def test_groups_tiers_and_reports(own, scene, tmp_path):
    root, index = own
    (root / "=1+1.obj").write_text(obj_text(moved(chair(), 5)))
    add_object("<script>x</script>", chair(other_diagonal=True)).asset_mark()
    save(root / "kit.blend")
    write_off(root / "knob.off", join([chair(), box((0, 0.235, 0.8), (0.02, 0.02, 0.02))]))
    for number in range(12):
        shutil.copy(root / "lamp" / "lamp1.off", root / f"copy{number}.off")
    (root / "link.off").symlink_to(root / "table" / "table0.off")
    api.index_folders(root, index)

    def groups(*options, status=0):
        lines = run("duplicates", "--index", index, *options, status=status)
        return [(line["tier"], {asset["name"] for asset in line["assets"]}) for line in lines]

    chairs, lamps = (
        {"=1+1", "chair0", "<script>x</script>"},
        {"lamp1", *(f"copy{n}" for n in range(12))},
    )
    exact = [("exact", chairs), ("exact", lamps)]
    assert groups("--csv", tmp_path / "a.csv", "--html", tmp_path / "a.html") == exact
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert "'=1+1" in [row["name"] for row in csv.DictReader(file)]
    page = (tmp_path / "a.html").read_text()
    assert ("<script>" in page, page.count("data:image/webp")) == (False, 16)
    near = groups("--near")
    assert near[:2] == exact
    assert any(tier == "near" and "knob" in names and names & chairs for tier, names in near)

    # What counts is the files as they are now, not as they were indexed.
    write_off(root / "chair" / "chair0.off", CUSHIONED)
    (root / "copy0.off").unlink()
    assert groups(status=3) == [("exact", chairs - {"chair0"}), ("exact", lamps - {"copy0"})]


def test_an_asset_is_no_duplicate_of_its_own_source(scene, tmp_path):
    group = scene.data.collections.new("set")
    group.asset_mark()
    add_object("lamp", lamp(), group).asset_mark()
    source = save(tmp_path / "assets" / "source.blend")
    scene.ops.wm.read_homefile(use_empty=True)
    with scene.data.libraries.load(str(source), link=True) as (_, wanted):
        wanted.objects = ["lamp"]
    scene.context.scene.collection.objects.link(wanted.objects[0])
    save(tmp_path / "assets" / "lookdev.blend")
    assert api.index_folders(tmp_path / "assets", tmp_path / "index").added == 3
    assert api.find_duplicates(tmp_path / "index").groups == []
