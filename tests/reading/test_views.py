import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from shapes import box, chair, lamp, moved, run, save, subdivided

from lookalike.core.errors import ModelError
from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import Mesh, for_drawing, join, normalise
from lookalike.core.geometry.upright import TURNS, stances
from lookalike.core.pictures.loops import ViewSettings, camera_poses, loop_frames
from lookalike.headless.process.launch import Blender
from lookalike.headless.workers.jobs import Job, Recipe
from lookalike.headless.workers.supervisor import Supervisor

ROTATIONS = [turn for turn in TURNS if np.linalg.det(turn) > 0]
# With one arm, so that no turn or mirror maps it to itself.
LOPSIDED = join([chair(), box((0.21, 0.02, 0.63), (0.05, 0.37, 0.04))])


def views(worker, path, mesh, **settings):
    recipe = Recipe(["views"], views={"shape": ViewSettings(**{"size": 56} | settings)})
    outcome = worker.run(Job(str(write_off(path / "a.off", mesh)), recipe))
    return outcome.assets[0][1]["views"].astype(float)


def test_loops_are_orthogonal_and_each_view_is_tilted_off_its_loop():
    axes = loop_frames(6)[:, 2]
    assert axes[:3] @ axes[:3].T == pytest.approx(np.eye(3))
    assert axes[3:] @ axes[3:].T == pytest.approx(np.eye(3))
    directions, ups = camera_poses(ViewSettings(loops=6, views=8, tilt=30))
    assert (directions * ups).sum(axis=1) == pytest.approx(0.5)
    assert len(np.unique(directions.round(6), axis=0)) == 48
    with pytest.raises(ModelError, match="1 to 6 loops"):
        ViewSettings(loops=7)


@pytest.mark.parametrize(("loops", "count"), [(1, 8), (6, 3)])
def test_loops_and_views_are_settings(worker, tmp_path, loops, count):
    pictures = views(worker, tmp_path, chair(), loops=loops, views=count, any_up=False)
    assert pictures.shape == (loops * count, 56, 56)
    assert ((pictures < 255).mean(axis=(1, 2)) > 0.05).all()


def test_up_is_up(worker, tmp_path):
    dark = views(worker, tmp_path, lamp(), loops=1, any_up=False)[0] < 255
    assert dark[:20].sum() > 1.5 * dark[-20:].sum()


def test_place_size_doubled_and_flipped_faces_change_nothing(worker, tmp_path):
    plain = views(worker, tmp_path, LOPSIDED)
    flipped = replace(LOPSIDED, triangles=LOPSIDED.triangles[:, ::-1])
    stray = replace(LOPSIDED, vertices=np.vstack([LOPSIDED.vertices, [[50, 0, 0]]]))
    far = replace(LOPSIDED, vertices=LOPSIDED.vertices * 1000 + 1e6)
    for same in (
        flipped,
        join([LOPSIDED, flipped]),
        stray,
        far,
        subdivided(LOPSIDED),
        moved(LOPSIDED, 1),
    ):
        assert np.abs(views(worker, tmp_path, same) - plain).mean() < 0.15
    assert np.abs(views(worker, tmp_path, chair(1)) - plain).mean() > 2


@given(seed=st.integers(0, 1000), turn=st.sampled_from(ROTATIONS), arbitrary=st.booleans())
def test_copies_get_the_same_stance(seed, turn, arbitrary):
    def standing(mesh):
        surface = normalise(mesh)[0]
        points = normalise(surface.turned(stances(surface).likeliest))[0].vertices.astype(float)
        return np.array([points.mean(axis=0), (points**2).mean(axis=0), (points**3).mean(axis=0)])

    copy = moved(LOPSIDED, seed) if arbitrary else LOPSIDED.turned(turn)
    assert standing(copy) == pytest.approx(standing(LOPSIDED), abs=1e-3)


@pytest.mark.parametrize(
    "mesh", [Mesh(np.eye(3), np.array([[0, 1, 2]])), box(size=(1, 1e-5, 1e-5))]
)
def test_degenerate_shapes_have_a_stance(mesh):
    rotation = stances(normalise(mesh)[0]).likeliest
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-5)


@pytest.mark.skipif(os.name != "posix", reason="hides GL the way Linux finds it")
def test_without_gl_cycles_takes_over_with_the_same_pixels(worker, tmp_path, monkeypatch):
    expected = views(worker, tmp_path, LOPSIDED)
    assert worker.about.renderer == "offscreen"
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(tmp_path / "none.json"))
    monkeypatch.delenv("DISPLAY", raising=False)
    blind = Supervisor(Blender.find())
    try:
        assert np.abs(views(blind, tmp_path, LOPSIDED) - expected).mean() < 0.05
        assert blind.about.renderer == "cycles"
    finally:
        blind.close()


def test_render_draws_a_row_a_loop(library, tmp_path):
    (line,) = run("render", library / "chair" / "chair0.off", "--out", tmp_path / "new" / "v.png")
    assert Image.open(line["path"]).size == (2 * 196, 3 * 196)
    assert "does not end in .png" in run("render", "a.png", "--out", "a.obj", status=2)


def test_a_dense_mesh_is_drawn_from_fewer_faces_and_looks_the_same(worker, scene, tmp_path):
    scene.ops.mesh.primitive_monkey_add()
    smooth, views = scene.context.object.modifiers.new("smooth", "SUBSURF"), []
    recipe = Recipe(["views", "surface"], views={"shape": ViewSettings()})
    for levels in (3, 5):
        smooth.levels = smooth.render_levels = levels
        ((facts, made),) = worker.run(Job(str(save(tmp_path / "a.blend")), recipe)).assets
        views.append(made["views"].astype(int))
    assert len(for_drawing(Mesh(*made["surface"])).triangles) < facts.triangles / 3 > 300_000
    assert np.abs(views[0] - views[1]).mean() < 1.5
