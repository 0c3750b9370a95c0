import csv
import os
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from shapes import (
    add_object,
    box,
    chair,
    command,
    drum,
    lamp,
    link_object,
    moved,
    obj_text,
    run,
    save,
    subdivided,
    table,
    usd_text,
)

from lookalike.core.formats.off import write_off
from lookalike.core.geometry.congruence import Shape, are_near, are_same
from lookalike.core.geometry.mesh import Mesh, join, normalise
from lookalike.core.learning.cached import Cached
from lookalike.core.limits import Limits
from lookalike.headless import api
from lookalike.headless.workers.comparer import Comparer, Comparison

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


def test_the_command_names_its_reports(tmp_path):
    (tmp_path / "empty").mkdir()
    api.index_folders(tmp_path / "empty", tmp_path / "index")
    said = run("duplicates", "--index", tmp_path / "index", "--html", tmp_path / "a.html")
    assert f"Page: {tmp_path / 'a.html'}" in said


def test_an_asset_is_no_duplicate_of_its_own_source(scene, tmp_path):
    group = scene.data.collections.new("set")
    group.asset_mark()
    add_object("lamp", lamp(), group).asset_mark()
    source = save(tmp_path / "assets" / "source.blend")
    scene.ops.wm.read_homefile(use_empty=True)
    link_object(source, "lamp")
    save(tmp_path / "assets" / "lookdev.blend")
    assert api.index_folders(tmp_path / "assets", tmp_path / "index").added == 3
    assert api.find_duplicates(tmp_path / "index").groups == []


def test_the_report_says_how_copies_differ(scene, tmp_path):
    root = tmp_path / "assets"

    def variant(name, change=lambda made: None):
        scene.ops.wm.read_homefile(use_empty=True)
        made = add_object("chair", chair())
        made.data.materials.append(scene.data.materials.new("oak"))
        made.data.uv_layers.new()
        change(made)
        return save(root / f"{name}.blend")

    def rig(made):
        scene.ops.object.armature_add()
        made.modifiers.new("rig", "ARMATURE").object = scene.context.object

    def shift_uvs(made):
        for corner in made.data.uv_layers[0].uv:
            corner.vector.x /= 2

    plain = variant("plain")
    shutil.copy(plain, root / "twin.blend")
    variant("size", lambda made: setattr(made, "scale", (0.1,) * 3))
    variant("materials", lambda made: setattr(made.active_material, "diffuse_color", (1, 0, 0, 1)))
    variant("uvs", shift_uvs)
    variant("rig", rig)
    variant("animation", lambda made: made.keyframe_insert("location"))
    variant("other_content", lambda made: setattr(add_object("<tub>", box()), "hide_render", True))
    scene.ops.wm.read_homefile(use_empty=True)
    add_object("table", table())
    link_object(plain, "chair")
    room = save(root / "room.blend")
    os.utime(plain, (1e9, 1e9))
    api.index_folders(root, tmp_path / "index")

    reports = "--csv", tmp_path / "a.csv", "--html", tmp_path / "a.html"
    (group,) = run("duplicates", "--index", tmp_path / "index", *reports)
    copies = {one["name"]: one for one in group["assets"]}
    usual = copies["plain"]["differences"]
    for name, copy in copies.items():
        unusual = [trait for trait, text in copy["differences"].items() if text != usual[trait]]
        assert unusual == ([name] if name in usual else [])
    assert group["differs"] == ["size", "materials", "uvs", "rig", "animation", "other_content"]
    twins = {name: one["identical_to"] for name, one in copies.items() if one["identical_to"]}
    assert twins == {"plain": str(root / "twin.blend"), "twin": str(plain)}
    assert {name: one["used_by"] for name, one in copies.items() if one["used_by"]} == {
        "plain": [str(room)]
    }
    assert copies["plain"]["modified"].startswith("2001-09-0")
    text = subprocess.check_output(command("duplicates", "--index", tmp_path / "index"), text=True)
    page = (tmp_path / "a.html").read_text()
    for output in (text, page, (tmp_path / "a.csv").read_text()):
        assert all(
            word in output for word in ("1 bone", "2001-09-0", str(room), "tub", "identical")
        )
    assert "<tub>" not in page


def test_a_turned_copy_has_the_same_size(tmp_path):
    turn = Rotation.from_rotvec([0.3, 0.5, 0.7]).as_matrix()
    write_off(tmp_path / "assets" / "a.off", chair())
    write_off(tmp_path / "assets" / "b.off", chair().turned(turn))
    api.index_folders(tmp_path / "assets", tmp_path / "index")
    assert [group.differs for group in api.find_duplicates(tmp_path / "index").groups] == [[]]


def test_unselected_usd_variants_are_a_difference(scene, tmp_path):
    if scene.app.version < (4, 4):
        pytest.skip("this bpy wheel has no USD for Python")
    (tmp_path / "assets").mkdir()
    for name, other in (("a", lamp()), ("b", table())):
        choices = f'"first" {{\n{usd_text(chair())}}}\n"second" {{\n{usd_text(other)}}}\n'
        (tmp_path / "assets" / f"{name}.usda").write_text(
            '#usda 1.0\ndef Xform "A" (\nvariants = {string model = "first"}\n'
            f'prepend variantSets = "model"\n) {{\nvariantSet "model" = {{\n{choices}}}\n}}\n'
        )
    api.index_folders(tmp_path / "assets", tmp_path / "index")
    (group,) = api.find_duplicates(tmp_path / "index").groups
    assert [one.differences for one in group.assets] == [
        {"variants": f"model: first | second (version {number})"} for number in (1, 2)
    ]


@pytest.mark.parametrize(
    ("limits", "cause"),
    [(Limits(memory_gigabytes=0.01), "more memory"), (Limits(seconds=0.01), "took longer")],
)
def test_comparing_obeys_the_limits(tmp_path, limits, cause):
    mesh, assets = subdivided(subdivided(subdivided(subdivided(lamp())))), []
    for seed in range(2):
        surface, store = normalise(moved(mesh, seed))[0], tmp_path / f"{seed}.npz"
        np.savez(store, **{"0.surface.0": surface.vertices, "0.surface.1": surface.triangles})
        assets.append(Cached("", "file", "", "", str(store), 0))
    with closing(Comparer()) as comparer:
        assert cause in comparer.compare(Comparison(*assets, False, limits)).reason
        assert comparer.compare(Comparison(*assets, False, Limits())) is True
