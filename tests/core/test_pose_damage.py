"""The damage that the pose model trains on, and the shipped model's answer to it."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import box

from lookalike.core.descriptors.pose import PoseModel
from lookalike.core.files import SHIPPED
from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import Mesh, join, normalise
from lookalike.core.learning.metrics import descriptor_metrics, euclidean_distances
from lookalike.core.spectral.bulk import bulk_features
from lookalike.core.spectral.features import pose_features
from lookalike.core.spectral.spectrum import spectrum
from lookalike.core.spectral.topology import edges, parts
from lookalike.core.training.deform_creatures import Creature, random_person
from lookalike.core.training.deform_damage import fused, punched
from lookalike.core.training.deform_digits import Digits
from lookalike.core.training.deform_remesh import level_surface, shrink_wrap
from lookalike.core.training.siamese_families import coarse_family, damaged_family


def euler_number(mesh):
    return len(mesh.vertices) - len(edges(mesh)[0]) + len(mesh.triangles)


def horseshoe():
    """A thin ring with a narrow gap."""
    x, y, z = np.mgrid[-26:27, -26:27, -5:6]
    return level_surface(np.where((y == 0) & (x > 0), -1, 3.2 - np.hypot(np.hypot(x, y) - 20, z)))


def person(seed, detailed, pose=0):
    """With fingers and the inside of a mouth, or with neither."""
    bones = [replace(bone, digits=()) for bone in random_person(np.random.default_rng(seed))]
    if detailed:
        bones[3] = replace(bones[3], digits=(Digits(1, -0.08, 0.03, neck=0.3),))
        for hand in (8, 13):
            bones[hand] = replace(bones[hand], digits=(Digits(5, 0.075, 0.009),))
    return normalise(Creature(bones, 1500).posed(np.random.default_rng(pose)))[0]


def test_fusing_closes_a_gap_and_leaves_a_plain_shape_alone():
    random = np.random.default_rng(0)
    assert spectrum(fused(horseshoe(), random)).values[1] > 2.5 * spectrum(horseshoe()).values[1]
    ball = level_surface(9 - np.linalg.norm(np.mgrid[-11:12, -11:12, -11:12], axis=0))
    assert np.array_equal(fused(ball, random).triangles, ball.triangles)


def test_punching_opens_holes_and_keeps_most_of_the_surface():
    holed = punched(horseshoe(), np.random.default_rng(0))
    assert euler_number(holed) < euler_number(horseshoe()) == 2
    assert 0.8 < holed.face_areas().sum() < 1


def test_wrapping_makes_one_skin_of_parts_that_cross():
    cube = box(size=(1, 1, 1))
    skin = shrink_wrap(
        join([cube, Mesh(cube.vertices + np.eye(3)[0] / 2, cube.triangles)]), 0.06, 1
    )
    assert (parts(skin).max(), euler_number(skin)) == (0, 2)
    assert skin.face_areas().sum() == pytest.approx(8, rel=0.05)


def test_fingers_and_a_mouth_move_the_bulks_eigenvalues_less():
    pair = [spectrum(person(9000, detailed)) for detailed in (False, True)]
    plain = np.subtract(*(np.log1p(one.values[1:81]) for one in pair))
    bulk = np.subtract(*(bulk_features(one)[:80] for one in pair))
    assert np.abs(bulk[10:]).mean() < np.abs(plain[10:]).mean() / 1.5


def test_the_model_beats_every_prefix_on_people_who_lose_their_fingers():
    people = [person(9000 + row // 2, row % 2, pose=row) for row in range(16)]
    spectra, labels = list(map(spectrum, people)), np.arange(16) // 2
    logs = np.log1p([one.values[1:] for one in spectra])
    best = max(descriptor_metrics(logs[:, :count], labels)["map"] for count in range(1, 100))
    described = PoseModel(SHIPPED / "pose").embed(np.float32(list(map(bulk_features, spectra))))
    assert descriptor_metrics(described, labels)["map"] > best


def test_generated_families_vary_less_within_than_between(tmp_path):
    assets = [write_off(tmp_path / "plank.off", box(size=(5, 1, 0.5)))]
    families = [damaged_family(0, assets), damaged_family(2, assets), coarse_family(1, assets)]
    rows = [np.array([pose_features(member, "bulk") for member in one]) for one in families]
    labels = np.repeat(np.arange(3), list(map(len, rows)))
    assert descriptor_metrics(np.vstack(rows), labels)["map"] == pytest.approx(100)
    assert all(family.std(axis=0).max() > 1e-3 for family in rows)


def test_a_blend_mixes_the_learnt_and_the_linear_distances():
    torch = pytest.importorskip("torch")
    from lookalike.core.training.siamese_blend import blended
    from lookalike.core.training.siamese_network import SiameseNetwork

    torch.manual_seed(0)
    features = np.random.default_rng(0).normal(size=(41, 6)).astype(np.float32)
    network = SiameseNetwork(np.zeros(6), np.eye(6), residual=True).requires_grad_(False)
    torch.nn.init.normal_(network.layers[-1].weight)
    pairs = np.triu_indices(41, 1)

    def squares(points):
        distances = euclidean_distances(np.asarray(points))[pairs]
        return (distances / np.median(distances)) ** 2

    expected = 0.7 * squares(network(torch.tensor(features))) + 0.3 * squares(features)
    model = blended(network, features, 0.3, features)
    found = squares(model.network(torch.tensor(features)))
    assert found == pytest.approx(expected / np.median(expected), rel=0.01)
    descriptors = model(torch.tensor(features)).numpy()
    assert np.median((descriptors @ descriptors.T)[pairs]) == pytest.approx(0.3, abs=0.05)
