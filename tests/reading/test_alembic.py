import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.bpy_render.importers import import_file
from lookalike.core.errors import UnusableFileError
from lookalike.core.formats.alembic import hidden_paths

HIDDEN, SHOWN, DEFERRED = ({"visible": value} for value in (b"\0", b"\1", b"\xff"))
TREE = {
    "off": (HIDDEN, {"plain": ({}, {}), "defers": (DEFERRED, {}), "insists": (SHOWN, {})}),
    "on": (SHOWN, {"plain": ({}, {}), "off": (HIDDEN, {})}),
    "copy": ({".instanceSource": b"/off\0"}, {}),
}
OUT = {"/off", "/off/plain", "/off/defers", "/on/off", "/copy", "/copy/plain"}
PATHS = [*sorted(OUT), "/off/insists", "/on", "/on/plain", "/copy/insists"]


def archive(tree):
    """An Ogawa file from {name: (properties, children)}, for what Blender does not export."""
    content = bytearray(b"Ogawa\xff\0\1" + bytes(8))

    def put(count, block):
        content.extend(struct.pack("<Q", count) + block)
        return len(content) - len(block) - 8

    def data(block):
        return put(len(block), block) | 1 << 63

    def group(*members):
        return put(len(members), struct.pack(f"<{len(members)}Q", *members))

    def node(properties, children):
        samples = [group(data(bytes(16) + value)) for value in properties.values()]
        keys = b"".join(struct.pack("<IBB", 1, 1, len(key)) + key.encode() for key in properties)
        names = b"".join(struct.pack("<I", len(key)) + key.encode() + b"\0" for key in children)
        inner = [node(*child) for child in children.values()]
        return group(group(*samples, data(keys)), *inner, data(names + bytes(32)))

    content[8:16] = struct.pack("<Q", group(0, 0, node({}, tree)))
    return bytes(content)


def test_the_nearest_word_on_visibility_decides(tmp_path):
    path = tmp_path / "a.abc"
    path.write_bytes(archive(TREE))
    assert hidden_paths(path, PATHS) == OUT


def test_a_cut_file_is_refused(tmp_path):
    path = tmp_path / "a.abc"
    for size in range(0, len(archive(TREE)), 7):
        path.write_bytes(archive(TREE)[:size])
        with pytest.raises(UnusableFileError):
            hidden_paths(path, PATHS)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(archive(TREE))), st.binary(min_size=1, max_size=8))))
def test_damage_raises_no_other_error(tmp_path_factory, changes):
    content = bytearray(archive(TREE))
    for place, noise in changes:
        content[place : place + len(noise)] = noise
    path = tmp_path_factory.getbasetemp() / "damaged.abc"
    path.write_bytes(content)
    with suppress(UnusableFileError):
        hidden_paths(path, PATHS)


def add(bpy, name, x, parent=None, hidden=(False, False)):
    """A cube that is known by its `x`, and hidden or not in each of two frames."""
    bpy.ops.mesh.primitive_cube_add(location=(x, 0, 0))
    member = bpy.context.object
    member.name, member.data.name, member.parent = name, name, parent
    for frame, member.hide_render in enumerate(hidden, 1):
        member.keyframe_insert("hide_render", frame=frame)
    return member


def export(bpy, path):
    bpy.ops.wm.alembic_export(filepath=str(path), start=1, end=2)
    bpy.ops.wm.read_homefile(use_empty=True)
    return path


def hidden_places(bpy, path):
    before = set(bpy.data.objects)
    import_file(path)
    imported = list(set(bpy.data.objects) - before)
    return sorted(round(one.location.x) for one in imported if one.hide_viewport)


def test_what_is_hidden_at_the_start_is_hidden(scene, tmp_path):
    add(scene, "always", 1, hidden=(True, True))
    add(scene, "Comes", 2, hidden=(True, False))
    add(scene, "goes", 3, hidden=(False, True))
    add(scene, "stays", 4)
    assert hidden_places(scene, export(scene, tmp_path / "a.abc")) == [1, 2]


def test_a_parent_hides_the_children_that_defer_to_it(scene, tmp_path):
    add(scene, "child", 2, add(scene, "parent", 1, hidden=(True, False)))
    add(scene, "other", 3)
    path = export(scene, tmp_path / "a.abc")
    assert hidden_places(scene, path) == [1]
    content, sample = bytearray(path.read_bytes()), struct.pack("<Q", 17)
    for place in range(len(content) - 24):
        if content.startswith(sample, place) and content[place + 24] == 1:
            content[place + 24] = 0xFF
    deferring = tmp_path / "b.abc"
    deferring.write_bytes(content)
    assert hidden_places(scene, deferring) == [1, 2]


@pytest.mark.parametrize("name", ["part", "n" * 62, "é" * 31], ids=["short", "long", "wide"])
def test_names_that_clash_or_are_cut_do_not_mislead(scene, tmp_path, name):
    for x, group in enumerate("bAaC"):
        add(scene, f"{name}{x}", x + 10, add(scene, group, x), hidden=(x in (0, 2), False))
    path = export(scene, tmp_path / "a.abc")
    content = path.read_bytes()
    for x in range(4):
        content = content.replace(f"{name}{x}".encode(), f"{name}_".encode())
    path.write_bytes(content)
    assert hidden_places(scene, path) == [10, 12]
    assert hidden_places(scene, path) == [10, 12]


def test_a_file_with_instances_is_read(scene, tmp_path):
    parts = scene.data.collections.new("parts")
    part = add(scene, "part", 0)
    parts.objects.link(part)
    scene.context.collection.objects.unlink(part)
    for x in (1, 2):
        scene.ops.object.collection_instance_add(collection="parts", location=(x, 0, 0))
    add(scene, "comes", 3, hidden=(True, False))
    path = export(scene, tmp_path / "a.abc")
    assert b".instanceSource" in path.read_bytes()
    assert hidden_places(scene, path) == [3]
