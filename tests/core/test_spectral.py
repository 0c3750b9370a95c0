"""The mathematics against known values, then the descriptor on awkward meshes."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import eigsh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from lookalike.core.descriptors.pose import PoseModel
from lookalike.core.errors import LookalikeError, ModelError
from lookalike.core.files import SHIPPED
from lookalike.core.geometry.mesh import Mesh, join, normalise
from lookalike.core.models.model_folder import write_manifest
from lookalike.core.spectral.coarsen import coarsen
from lookalike.core.spectral.features import pose_features
from lookalike.core.spectral.lanczos import lowest_eigenpairs
from lookalike.core.spectral.laplacian import laplace_beltrami
from lookalike.core.spectral.refine import refine
from lookalike.core.spectral.signatures import TIMES, heat_kernel_signature, wave_kernel_signature
from lookalike.core.spectral.spectrum import Spectrum, spectrum
from lookalike.core.spectral.topology import edges, parts, with_unit_area
from lookalike.core.training.deform import decimate, repose
from lookalike.core.training.deform_creatures import Creature, random_animal, random_person

SPHERE_EIGENVALUES = np.array(
    [4 * np.pi * n * (n + 1) for n in range(10) for _ in range(2 * n + 1)]
)


def hull(points):
    return Mesh(points, ConvexHull(points).simplices)


def sphere(count=1500):
    z, turn = np.linspace(-1, 1, 2 * count + 1)[1::2], np.arange(count) * np.pi * (3 - 5**0.5)
    return hull(
        np.stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z], 1)
    )


def box(size=(1, 1, 1), at=(0, 0, 0)):
    return hull((np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size + at)


def grid(points, other_diagonals=False):
    """The sheet through (rows, columns, 3) points."""
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], -1)
    quads = np.roll(quads.reshape(-1, 4), int(other_diagonals), axis=1)
    return Mesh(points.reshape(-1, 3), quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3))


def rectangle(width, height):
    return grid(np.array([[[0, 0, 0], [0, height, 0]], [[width, 0, 0], [width, height, 0.0]]]))


def tube(sweep, rings=60, sides=12, radius=0.1, **options):
    """An open tube of length 6, bent through the angle `sweep`."""
    a, b = np.meshgrid(np.linspace(0, sweep, rings), np.linspace(0, 2 * np.pi, sides + 1))
    out = 6 / sweep + radius * np.cos(b)
    return grid(np.stack([out * np.cos(a), out * np.sin(a), radius * np.sin(b)], -1), **options)


def soup(mesh, jitter):
    corners = mesh.vertices[mesh.triangles.ravel()]
    corners = corners + np.random.default_rng(0).normal(0, jitter, corners.shape)
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def table():
    legs = [box((0.1, 0.1, 0.8), (x, y, -0.42)) for x in (-0.6, 0.6) for y in (-0.3, 0.3)]
    return join([box((1.5, 0.9, 0.1)), *legs])


def rubble():
    """A slab with pebbles that only just touch it."""
    random = np.random.default_rng(0)
    pebbles = [
        box(random.uniform(0.03, 0.2, 3), at)
        for at in random.uniform(-0.6, 0.6, (60, 3)) * (1, 1, 0.2)
    ]
    return join([box((1, 1, 0.05)), *pebbles])


def slit_rectangle():
    """Two by one, with vertices on the left of its middle seam that the right does not share."""
    x, y = np.meshgrid([-1.0, 0], [0, 0.3, 0.5, 1])
    return join([grid(np.stack([x, y, 0 * x], -1)), rectangle(1, 1)])


def two_balls(gap):
    ball = sphere(600)
    return join([ball, Mesh(0.7 * ball.vertices + [1.7 + gap, 0, 0], ball.triangles)])


def creature(plan, seed):
    return Creature(plan(np.random.default_rng(seed)), 1500)


def spectrum_of(mesh):
    return spectrum(normalise(mesh)[0])


@pytest.fixture(scope="module")
def describe():
    model = PoseModel(SHIPPED / "pose")
    return lambda mesh: model.describe(normalise(mesh)[0])


def test_the_sphere_has_its_known_spectrum():
    assert spectrum_of(sphere()).values == pytest.approx(SPHERE_EIGENVALUES, rel=0.01, abs=0.01)


def test_a_rectangle_of_two_triangles_has_its_known_spectrum():
    across, up = np.indices((30, 30)).reshape(2, -1)
    known = np.sort(np.pi**2 * 2.7 * ((across / 2.7) ** 2 + up**2))[:100]
    assert spectrum_of(rectangle(2.7, 1)).values == pytest.approx(known, rel=0.02, abs=0.01)


def test_stiffness_is_the_cotangent_formula():
    corner = Mesh(np.array([[0.0, 0, 0], [2, 0, 0], [0, 1, 0]]), np.array([[0, 1, 2]]))
    stiffness, mass = laplace_beltrami(corner)
    expected = np.array([[1.25, -0.25, -1], [-0.25, 0.25, 0], [-1, 0, 1]])
    # The slack for flat faces is too small to reach this one.
    assert stiffness.toarray() == pytest.approx(expected, abs=1e-9)
    assert mass.sum() == pytest.approx(1)


def test_lanczos_agrees_with_arpack():
    stiffness, mass = laplace_beltrami(with_unit_area(creature(random_animal, 0).skin))
    values, vectors = lowest_eigenpairs(stiffness, mass, 100)
    exact = np.sort(eigsh(stiffness, 100, mass, sigma=-1, return_eigenvectors=False))
    assert values == pytest.approx(exact, rel=0.02, abs=1e-3)
    assert vectors.T @ (mass @ vectors) == pytest.approx(np.eye(100), abs=1e-3)


def test_the_spheres_heat_signature_is_its_heat_trace_everywhere():
    signature = heat_kernel_signature(spectrum_of(sphere()))
    trace = np.exp(-np.outer(TIMES, SPHERE_EIGENVALUES)).sum(axis=1)
    assert np.abs(signature / trace - 1).max() < 0.02


def test_the_wave_signature_is_a_gaussian_mean_of_squared_eigenfunctions():
    width = 6 * np.log(100 * np.pi) / 99
    two_waves = Spectrum(np.exp([3, 3 + width]), np.array([[1.0, 2.0]]), np.ones(1), 1)
    expected = (1 + 4 * np.exp(-0.5)) / (1 + np.exp(-0.5))
    assert wave_kernel_signature(two_waves, np.array([3.0])) == pytest.approx(expected, rel=1e-5)


def test_the_papers_descriptors_stack():
    surface = normalise(sphere())[0]
    heat, waves, both = (pose_features(surface, kind) for kind in ("sphks", "spwks", "sphwks"))
    assert heat.shape == waves.shape == (100,)
    assert both == pytest.approx(np.r_[heat, waves])
    assert waves == pytest.approx(1, abs=0.06)


@settings(deadline=None, derandomize=True, max_examples=15)
@given(st.integers(0, 1000), st.floats(0.001, 1))
def test_refinement_keeps_a_surface_closed_and_its_area(seed, flatness):
    mesh = with_unit_area(hull(np.random.default_rng(seed).normal(size=(12, 3)) * [1, 1, flatness]))
    fine = refine(mesh, 0.05, 4000)
    ends, edge_of_side = edges(fine)
    assert fine.face_areas().sum() == pytest.approx(1)
    assert (np.bincount(edge_of_side.ravel()) == 2).all()
    assert np.linalg.norm(np.subtract(*fine.vertices[ends.T]), axis=1).max() < 0.11


def test_coarsening_keeps_a_wire_thinner_than_its_cells():
    wire = normalise(tube(3, rings=1000, radius=0.01))[0]
    coarse = coarsen(wire, 300)
    assert len(coarse.vertices) <= 300
    assert parts(coarse).max() == 0
    assert coarse.face_areas().sum() > wire.face_areas().sum() / 2
    assert np.ptp(coarse.vertices[:, 0]) > 0.95


@settings(deadline=None, derandomize=True, max_examples=6)
@given(st.integers(0, 1000), st.floats(1e-3, 1e3))
@pytest.mark.parametrize(
    "mesh", [box(), table(), tube(2), rubble()], ids=["crate", "table", "tube", "rubble"]
)
def test_placement_vertex_order_and_winding_do_not_matter(describe, mesh, seed, scale):
    random = np.random.default_rng(seed)
    order = random.permutation(len(mesh.vertices))
    vertices = scale * (Rotation.from_rotvec(random.normal(size=3)).apply(mesh.vertices[order]) + 3)
    triangles = random.permuted(random.permutation(np.argsort(order)[mesh.triangles]), axis=1)
    assert describe(Mesh(vertices, triangles)) @ describe(mesh) > 0.995


@pytest.mark.parametrize(
    ("mesh", "other"),
    [
        pytest.param(tube(2), tube(2, other_diagonals=True), id="quad diagonals"),
        pytest.param(box(), refine(box(), 0.11, 9999), id="subdivided"),
        pytest.param(tube(2, sides=24), tube(2, rings=600, sides=60), id="dense"),
        pytest.param(sphere(), decimate(sphere(), 300), id="decimated"),
        pytest.param(tube(2), soup(tube(2), 1e-4), id="cracked soup"),
        pytest.param(rectangle(2, 1), slit_rectangle(), id="T-junctions"),
        pytest.param(tube(2), tube(6.27), id="ends all but touching"),
        pytest.param(
            tube(2, sides=24), tube(6.27, rings=600, sides=60), id="dense, all but touching"
        ),
        pytest.param(box(), join([box(), box((0.01, 0.01, 0.01), (2, 0, 0))]), id="a crumb"),
        pytest.param(two_balls(0.03), two_balls(2), id="parts all but touching"),
    ],
)
def test_the_same_surface_gets_the_same_descriptor(describe, mesh, other):
    similarity = describe(mesh) @ describe(other)
    assert similarity > 0.98


def test_a_closed_ring_differs_from_one_with_a_gap(describe):
    assert describe(tube(2 * np.pi)) @ describe(tube(6.27)) < 0.9


def test_parts_that_cross_act_as_one_surface():
    def first_eigenvalue(*pieces):
        return spectrum_of(join([box((length, 1, 1), (x, 0, 0)) for length, x in pieces])).values[1]

    halves = first_eigenvalue((4.05, -2), (4.05, 2))
    assert halves == pytest.approx(first_eigenvalue((8, 0)), rel=0.2)


def test_every_pose_finds_its_own_creature_first(describe):
    random = np.random.default_rng(0)
    creatures = [
        creature(plan, 9000 + i) for plan in (random_person, random_animal) for i in range(3)
    ]
    first = np.array([describe(each.posed(random)) for each in creatures])
    similarity = np.array([describe(each.posed(random)) for each in creatures]) @ first.T
    assert similarity.argmax(axis=1).tolist() == list(range(6))
    assert similarity.diagonal().min() > 0.95
    assert (first @ describe(box())).max() < 0.6


def test_reposing_moves_a_shape_but_keeps_its_descriptor(describe):
    rest = normalise(creature(random_person, 9000).skin)[0]
    posed = repose(rest, np.random.default_rng(1))
    spreads = [np.linalg.eigvalsh(np.cov(with_unit_area(m).vertices.T)) for m in (rest, posed)]
    assert np.abs(np.log(spreads[0] / spreads[1])).max() > 0.3
    assert describe(rest) @ describe(posed) > 0.95


def scattered(count, size):
    random = np.random.default_rng(0)
    corners = random.random((count, 1, 3)) + size * random.normal(size=(count, 3, 3))
    return Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


@pytest.mark.parametrize(
    "mesh",
    [
        pytest.param(scattered(1, 1), id="one triangle"),
        pytest.param(rectangle(1, 3e-6), id="a hair"),
        pytest.param(scattered(300, 0.5), id="a thicket"),
        pytest.param(scattered(8000, 1e-4), id="dust"),
        pytest.param(join([box(at=(2 * i, 0, 0)) for i in range(150)]), id="150 equal islands"),
        pytest.param(join([box(at=(1e-5 * i, 0, 0)) for i in range(50)]), id="50 near copies"),
    ],
)
def test_any_surface_gives_a_repeatable_unit_vector(describe, mesh):
    descriptor = describe(mesh)
    assert descriptor.dtype == np.float32
    assert np.linalg.norm(descriptor) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(descriptor, describe(mesh))


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"descriptor": "shape"}, "not hold a pose model"),
        ({"descriptor": "pose", "features": "other"}, "unknown here"),
        ({"descriptor": "pose", "features": "sphks"}, "cannot be loaded"),
    ],
)
def test_a_wrong_model_folder_is_refused(tmp_path, manifest, message):
    write_manifest(tmp_path, manifest)
    with pytest.raises(ModelError, match=message):
        PoseModel(tmp_path)


def test_unknown_features_are_refused():
    with pytest.raises(LookalikeError, match="sphks"):
        pose_features(box(), "other")


@given(st.integers(0, 1000))
@example(528)
def test_rounding_in_a_file_does_not_part_shared_vertices(seed):
    mesh = table().turned(
        Rotation.from_rotvec(np.random.default_rng(seed).normal(size=3)).as_matrix()
    )
    assert len(normalise(soup(mesh, 3e-7))[0].vertices) == 40
