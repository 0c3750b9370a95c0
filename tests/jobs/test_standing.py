"""Which way is up, and what follows from it for scores, thumbnails and sizes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapes import add_object, box, chair, drum, lamp, moved, obj_text, save, table

from lookalike.core.descriptors.upright import join as joined
from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import Y_TO_Z, join, normalise
from lookalike.core.geometry.standing import Belief, Hint, first_belief, look_around, scene_hints
from lookalike.core.geometry.upright import DIRECTIONS, stances
from lookalike.core.learning.blocking import block_out
from lookalike.core.models.default_models import with_defaults
from lookalike.core.pictures.pictures import decode_thumbnail
from lookalike.headless import api
from lookalike.headless.workers.jobs import Job, Recipe

ON_ITS_SIDE = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])
UPSIDE_DOWN = np.diag([1.0, -1, -1])


def described(worker, path):
    models = with_defaults({}, ["shape"])
    ((facts, made),) = worker.run(Job(str(path), Recipe.of(models, [*models, "thumbnail"]))).assets
    return facts, made


def outline(made):
    return np.asarray(decode_thumbnail(made["thumbnail"]))[..., 3] > 128


@pytest.mark.parametrize("shape", [chair(), table(), lamp()], ids=["chair", "table", "lamp"])
def test_an_obj_stands_on_z_or_y_as_it_was_written(worker, tmp_path, shape):
    found = []
    for name, mesh in {"z": shape, "y": shape.turned(Y_TO_Z.T)}.items():
        (tmp_path / f"{name}.obj").write_text(obj_text(mesh))
        found.append(described(worker, tmp_path / f"{name}.obj"))
    (on_z, first), (on_y, second) = found
    assert (on_z.y_up, on_y.y_up) == (False, True)
    assert on_y.size == pytest.approx(on_z.size, rel=1e-4)
    assert (outline(first) == outline(second)).mean() > 0.99
    assert first["upright"] @ second["upright"] > 0.9


@pytest.mark.parametrize("turn", [ON_ITS_SIDE, UPSIDE_DOWN], ids=["side", "upside down"])
def test_the_views_find_an_up_that_nothing_hints_at(worker, tmp_path, turn):
    _, standing = described(worker, write_off(tmp_path / "a.off", chair()))
    _, lying = described(worker, write_off(tmp_path / "b.off", chair().turned(turn)))
    assert standing["upright"] @ lying["upright"] > 0.9
    # The legs are at the bottom of both pictures.
    rows = [outline(made).sum(axis=1) for made in (standing, lying)]
    assert np.corrcoef(*rows)[0, 1] > 0.9


def test_an_exported_obj_is_overruled_only_by_a_plain_case(worker, scene, tmp_path):
    rim = [box((x, -0.02, 0), (0.05, 0.04, 0.7)) for x in (-0.25, 0.25)]
    rim += [box((0, -0.02, z), (0.5, 0.04, 0.05)) for z in (-0.325, 0.325)]
    frame = add_object("frame", join([*rim, box((0, -0.005, 0), (0.5, 0.01, 0.7))]))
    assert described(worker, save(tmp_path / "frame.obj"))[0].y_up
    scene.data.objects.remove(frame)
    add_object("chair", chair())
    scene.ops.wm.obj_export(filepath=str(tmp_path / "chair.obj"), up_axis="Z", forward_axis="Y")
    assert not described(worker, tmp_path / "chair.obj")[0].y_up


def test_a_format_is_believed_where_the_shape_does_not_say(worker, scene, tmp_path):
    add_object("log", drum(3, 0.3, 0.3).turned(ON_ITS_SIDE))
    facts, made = described(worker, save(tmp_path / "log.glb"))
    shown = outline(made)
    assert not facts.y_up
    assert shown.any(axis=0).sum() > 1.3 * shown.any(axis=1).sum()


def test_a_copy_scores_as_one_however_it_is_turned_or_said_to_stand(index):
    with api.Searcher(index) as searcher:
        queries = []
        for seed, up in enumerate([None, (0, 0, 1), (1, 0, 0), (0, 0, -1)]):
            mesh = moved(table(1), seed) if seed % 2 else table(1)
            queries.append(api.MeshQuery(mesh.vertices, mesh.triangles, up=up))
        for answer in searcher.search(queries, 1):
            assert (answer.results[0].name, answer.results[0].score > 0.97) == ("table1", True)


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        ("chair", [box((0, 0, 0.22), (0.45, 0.45, 0.44)), box((0, 0.2, 0.7), (0.45, 0.06, 0.52))]),
        (
            "table",
            [box((0, 0, 0.7), (1.5, 0.8, 0.06))]
            + [box((x, 0, 0.35), (0.1, 0.7, 0.7)) for x in (-0.6, 0.6)],
        ),
    ],
)
def test_a_block_out_finds_the_thing_meant(index, kind, parts):
    mesh = join(parts)
    with api.Searcher(index) as searcher:
        (answer,) = searcher.search(api.MeshQuery(mesh.vertices, mesh.triangles), 3)
    assert [match.name[:-1] for match in answer.results] == [kind] * 3


@pytest.mark.parametrize("up", [(0, 0, 0), (0, 1), "z", (np.nan, 0, 1), (np.inf, 0, 0)])
def test_an_up_that_is_no_direction_is_refused(up):
    with pytest.raises(api.LookalikeError, match="three numbers"):
        scene_hints(up)


@given(seed=st.integers(0, 10**6))
def test_stances_are_rotations_in_the_order_of_the_first(seed):
    ways = stances(normalise(moved(chair(), seed))[0])
    assert np.linalg.det(ways.frames) == pytest.approx(1)
    assert ways.frames[:, 2] == pytest.approx(DIRECTIONS @ ways.likeliest, abs=1e-6)
    assert ways.logits.argmax() == 2


def test_a_strong_hint_is_exact_and_a_weak_one_is_not():
    lean = np.array([0, np.sin(0.3), np.cos(0.3)])
    ways = stances(normalise(chair())[0])
    strong, weak = (first_belief(ways, np.zeros(6), [Hint(lean, odds)]) for odds in (9, 3))
    assert strong.upright[2] == pytest.approx(lean)
    assert strong.upright @ strong.upright.T == pytest.approx(np.eye(3))
    assert weak.upright[2] == pytest.approx([0, 0, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("prior", "evidence", "views", "winner"),
    [
        ([0, 0, 9, 0, 0, 0], [0, 0, 1, 0, 0, 0], [2, 2], 2),
        ([0, 2, 3, 0, 0, 0], [0, 3, -3, 0, 0, 0], [2, 1, 1], 1),
        ([0] * 6, [0.1, 0, 0, 0, 0, 0], [0, 1, 2, 3, 4, 5], 0),
    ],
)
def test_views_are_drawn_only_while_up_is_in_doubt(prior, evidence, views, winner):
    drawn = []

    def glance(frame, pose):
        drawn.append(int(frame))
        return evidence[int(frame)]

    belief, weights = look_around(Belief(np.arange(6), np.array(prior, float)), 2, glance)
    assert (drawn, belief.upright, drawn[weights.argmax()]) == (views, winner, winner)
    assert 0.8 < weights.sum() < 1.001


@given(loops=st.floats(-1, 1), upright=st.floats(-1, 1))
def test_the_loops_vouch_for_a_copy_and_stand_in_for_missing_views(loops, upright):
    score, alone = joined(np.array([loops] * 2), np.array([upright, np.nan]))
    assert min(loops, upright) - 1e-9 <= score <= max(loops, upright) + 1e-9
    assert alone == pytest.approx(loops)
    assert loops < 0.97 or score >= loops - 1e-9


@given(seed=st.integers(0, 10**6))
def test_a_block_out_is_simple_and_fills_its_shape(seed):
    surface = normalise(lamp(seed % 3))[0]
    blocked = block_out(surface, np.random.default_rng(seed))
    assert np.array(blocked.bounds()) == pytest.approx(np.array(surface.bounds()), abs=0.03)
    # The stem stays thin.
    assert blocked.face_areas().sum() < 2.3
