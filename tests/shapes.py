"""Meshes and files for the tests to work on."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
from scipy.spatial.transform import Rotation

from lookalike.core.geometry.mesh import Mesh, join
from lookalike.core.models.default_models import default_model
from lookalike.core.models.model_folder import read_manifest, write_manifest
from lookalike.headless.workers.jobs import Job, Recipe

_QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)


def box(centre=(0, 0, 0), size=(1, 1, 1), other_diagonal=False):
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size + centre
    quads = np.roll(_QUADS, other_diagonal, axis=1)
    return Mesh(corners, np.vstack([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]).astype(np.int32))


def _legs(width, depth, height, **options):
    places = itertools.product((-0.43, 0.43), repeat=2)
    return [
        box((x * width, y * depth, height / 2), (0.05, 0.05, height), **options) for x, y in places
    ]


def chair(number=0, **options):
    seat, back = 0.42 + 0.04 * number, 0.55 - 0.07 * number
    parts = [box((0, 0, seat), (0.45, 0.47, 0.06), **options)]
    parts += [box((0, 0.21, seat + back / 2), (0.44, 0.04, back), **options)]
    return join(parts + _legs(0.45, 0.47, seat, **options))


def table(number=0):
    width = 1.2 + 0.25 * number
    return join([box((0, 0, 0.7), (width, 0.8, 0.05)), *_legs(width, 0.8, 0.7)])


def drum(height, radius, top_radius, z=0.0, sides=16):
    turn = np.arange(sides) * 2 * np.pi / sides
    ring = np.c_[np.cos(turn), np.sin(turn), np.zeros(sides)]
    points = np.vstack(
        [ring * radius, ring * top_radius + (0, 0, height), [[0, 0, 0], [0, 0, height]]]
    )
    a, b = np.arange(sides), (np.arange(sides) + 1) % sides
    faces = [(a, b, b + sides), (a, b + sides, a + sides)]
    faces += [(b, a, 0 * a + 2 * sides), (a + sides, b + sides, 0 * a + 2 * sides + 1)]
    return Mesh(points + np.array([0, 0, z]), np.hstack(faces).T.astype(np.int32))


def lamp(number=0):
    height = 0.6 + 0.15 * number
    return join([drum(0.03, 0.13, 0.13), drum(height, 0.015, 0.015), drum(0.22, 0.2, 0.11, height)])


KINDS = {"chair": chair, "table": table, "lamp": lamp}


def moved(mesh, seed):
    """The same shape turned, scaled and shifted at random, with its vertices in another order."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(mesh.vertices))
    points = Rotation.from_quat(random.normal(size=4)).apply(mesh.vertices) * random.uniform(
        0.01, 100
    )
    triangles = np.argsort(order)[random.permutation(mesh.triangles)].astype(np.int32)
    return Mesh((points + random.normal(size=3))[order], triangles)


def subdivided(mesh):
    corners = mesh.vertices[mesh.triangles]
    points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
    faces = (
        np.array([[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]])
        + 6 * np.arange(len(corners))[:, None, None]
    )
    return Mesh(points.reshape(-1, 3), faces.reshape(-1, 3).astype(np.int32))


def _lines(prefix, rows):
    return "".join(prefix + " ".join(map(repr, row)) + "\n" for row in rows.tolist())


def off_text(mesh):
    header = f"OFF\n{len(mesh.vertices)} {len(mesh.triangles)} 0\n"
    return header + _lines("", mesh.vertices) + _lines("3 ", mesh.triangles)


def obj_text(mesh):
    return _lines("v ", mesh.vertices) + _lines("f ", mesh.triangles + 1)


def usd_text(mesh, name="mesh", more=""):
    return (
        f'def Mesh "{name}" {{\n{more}\nuniform token subdivisionScheme = "none"\n'
        f"point3f[] points = {list(map(tuple, mesh.vertices.tolist()))}\n"
        f"int[] faceVertexCounts = {[3] * len(mesh.triangles)}\n"
        f"int[] faceVertexIndices = {mesh.triangles.ravel().tolist()}\n}}\n"
    )


def add_object(name, mesh, collection=None):
    import bpy

    from lookalike.bpy_render.importers import new_mesh

    made = bpy.data.objects.new(name, new_mesh(name, mesh.vertices, [mesh.triangles]))
    (collection or bpy.context.scene.collection).objects.link(made)
    return made


def save(path, **options):
    """Write the Blender session in the format that `path` names."""
    import bpy

    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    if suffix == ".gltf":
        options["export_format"] = "GLTF_SEPARATE"
    if suffix == ".blend":
        options["copy"] = True
    module, name = {
        ".blend": ("wm", "save_as_mainfile"),
        ".glb": ("export_scene", "gltf"),
        ".gltf": ("export_scene", "gltf"),
        ".fbx": ("export_scene", "fbx"),
        ".abc": ("wm", "alembic_export"),
        ".dae": ("wm", "collada_export"),
    }.get(suffix, ("wm", f"{suffix[1:4]}_export"))
    getattr(getattr(bpy.ops, module), name)(filepath=str(path), **options)
    return path


def read(worker, path, products=("surface",), **job):
    return worker.run(Job(str(path), Recipe(list(products)), **job))


def command(*words):
    return [sys.executable, "-m", "lookalike.headless.cli", *map(str, words)]


def run(*words, status=0, env=None):
    """Run the command line with --json, and return its lines, which must all be JSON."""
    done = subprocess.run(command(*words, "--json"), capture_output=True, text=True, env=env)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()] or done.stderr


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def worded_names(index, text, limit=100, passing=None):
    """The strength of each asset that has words of the text, best first."""
    from lookalike.core.index.store import read_store
    from lookalike.core.search.reader import load_entries
    from lookalike.core.search.wording import worded

    with closing(read_store(index)) as store, store.consistent():
        found = worded(store, text, limit, passing)
        names = [entry.name for entry in load_entries(store, found.ids.tolist())]
    return dict(zip(names, found.strengths.round(2).tolist(), strict=True))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def link_object(source, name):
    """Link an object from a .blend file into the scene."""
    import bpy

    with bpy.data.libraries.load(str(source), link=True) as (_, wanted):
        wanted.objects = [name]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    return wanted.objects[0]


def hanging_file(folder):
    """A file whose linked library is a pipe, which Blender waits on for ever."""
    import bpy

    add_object("box", box())
    source = save(folder / "source.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    link_object(source, "box")
    path = save(folder / "hangs" / "hangs.blend")
    source.unlink()
    os.mkfifo(source)
    return path


def other_model(kind, folder):
    """A copy of a shipped model, which counts as another because of its name."""
    shutil.copytree(default_model(kind), folder)
    write_manifest(folder, read_manifest(folder) | {"name": "other"})
    return folder
