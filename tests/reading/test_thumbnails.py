import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from shapes import box, chair, read, save

from lookalike.core.geometry.mesh import Y_TO_Z, join
from lookalike.core.geometry.paint import Layer, Spots
from lookalike.core.pictures.facing import faces_away
from lookalike.core.pictures.raster import rasterise

RED, GREEN, BLUE, WHITE = (230, 0, 0), (0, 230, 0), (0, 0, 230), (255, 255, 255)
# Columns and rows of a thumbnail that show a card's left and right half.
LEFT, RIGHT = (66, 90), (126, 102)


def card(bpy, y=0.0):
    """A square that faces the front, with a UV map that spans it. Returns it and its nodes."""
    bpy.ops.mesh.primitive_plane_add(rotation=(np.pi / 2, 0, 0), location=(0, y, 0))
    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    bpy.context.object.data.materials.append(material)
    return bpy.context.object, material.node_tree


def given_to(tree, name):
    return tree.nodes["Principled BSDF"].inputs[name]


def halves(path, left, right, side=64):
    image = Image.new("RGBA", (side, side), left)
    image.paste(right, (side // 2, 0, side, side))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.convert("RGB" if path.suffix == ".jpg" else "RGBA").save(path)
    return path


def textured(bpy, tree, path):
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(path))
    tree.links.new(node.outputs["Color"], given_to(tree, "Base Color"))
    return node


def picture(worker, path):
    ((_, made),) = read(worker, path, ["thumbnail"]).assets
    return Image.open(io.BytesIO(made["thumbnail"])).convert("RGBA")


def hues(image):
    """For each half of a card, the channels that are lit, or "" where it is clear."""
    pixels = map(image.getpixel, (LEFT, RIGHT))
    return ["".join(c for c, v in zip("rgb", p, strict=False) if v > 110 and p[3]) for p in pixels]


@pytest.mark.parametrize("suffix", ["blend", "glb", "fbx", "obj", "usdz"])
def test_a_large_texture_is_drawn_through_its_uvs(scene, worker, tmp_path, suffix):
    textured(scene, card(scene)[1], halves(tmp_path / "paint.jpg", RED, BLUE, 2048))
    assert hues(picture(worker, save(tmp_path / f"a.{suffix}"))) == ["r", "b"]


@pytest.mark.parametrize("suffix", ["blend", "glb"])
@pytest.mark.parametrize(
    ("extension", "expected"), [("REPEAT", "rb"), ("MIRROR", "br"), ("EXTEND", "bb")]
)
def test_mapping_and_wrapping(scene, worker, tmp_path, suffix, extension, expected):
    tree = card(scene)[1]
    texture = textured(scene, tree, halves(tmp_path / "paint.png", RED, BLUE))
    texture.extension = extension
    mapping = tree.nodes.new("ShaderNodeMapping")
    mapping.inputs["Location"].default_value.x = 1
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs[0])
    tree.links.new(mapping.outputs[0], texture.inputs[0])
    assert hues(picture(worker, save(tmp_path / f"a.{suffix}"))) == list(expected)


def test_a_named_uv_map_and_a_tint_inside_a_group(scene, worker, tmp_path):
    made, tree = card(scene)
    texture = textured(scene, tree, halves(tmp_path / "paint.png", WHITE, RED))
    for corner in made.data.uv_layers.new(name="flipped").uv:
        corner.vector.x = 1 - corner.vector.x
    chosen = tree.nodes.new("ShaderNodeUVMap")
    chosen.uv_map = "flipped"
    tree.links.new(chosen.outputs[0], texture.inputs[0])
    inner = scene.data.node_groups.new("tint", "ShaderNodeTree")
    for way in ("INPUT", "OUTPUT"):
        inner.interface.new_socket("Colour", in_out=way, socket_type="NodeSocketColor")
    tint = inner.nodes.new("ShaderNodeMixRGB")
    tint.blend_type, tint.inputs[0].default_value = "MULTIPLY", 1
    tint.inputs[2].default_value = (1, 1, 0, 1)
    inner.links.new(inner.nodes.new("NodeGroupInput").outputs[0], tint.inputs[1])
    inner.links.new(tint.outputs[0], inner.nodes.new("NodeGroupOutput").inputs[0])
    group = tree.nodes.new("ShaderNodeGroup")
    group.node_tree = inner
    tree.links.new(texture.outputs[0], group.inputs[0])
    tree.links.new(group.outputs[0], given_to(tree, "Base Color"))
    assert hues(picture(worker, save(tmp_path / "a.blend"))) == ["r", "rg"]


def test_udim_tiles(scene, worker, tmp_path):
    made, tree = card(scene)
    halves(tmp_path / "paint.1002.png", BLUE, BLUE)
    image = textured(scene, tree, halves(tmp_path / "paint.1001.png", RED, RED)).image
    image.source = "TILED"
    if len(image.tiles) == 1:
        image.tiles.new(1002)
    for corner in made.data.uv_layers[0].uv:
        corner.vector.x *= 2
    assert hues(picture(worker, save(tmp_path / "a.blend"))) == ["r", "b"]


@pytest.mark.parametrize("suffix", ["blend", "glb"])
def test_a_cut_out_shows_what_is_behind_it(scene, worker, tmp_path, suffix):
    tree = card(scene)[1]
    texture = textured(scene, tree, halves(tmp_path / "leaf.png", GREEN, (*GREEN, 0)))
    tree.links.new(texture.outputs["Alpha"], given_to(tree, "Alpha"))
    alone = picture(worker, save(tmp_path / f"a.{suffix}"))
    assert hues(alone) == ["g", ""]
    assert not np.asarray(alone)[:, 100:, 3].any()
    given_to(card(scene, y=0.01)[1], "Base Color").default_value = (1, 0, 0, 1)
    assert hues(picture(worker, save(tmp_path / f"b.{suffix}"))) == ["g", "r"]


@pytest.mark.parametrize(("name", "value"), [("Alpha", 0.02), ("Transmission Weight", 1)])
def test_clear_glass_can_be_seen(scene, worker, tmp_path, name, value):
    given_to(card(scene)[1], name).default_value = value
    assert picture(worker, save(tmp_path / "a.blend")).getpixel(LEFT)[3] == pytest.approx(77, abs=2)


def test_black_is_black_unless_it_glows(scene, worker, tmp_path):
    tree = card(scene)[1]
    given_to(tree, "Base Color").default_value = (0, 0, 0, 1)
    *colour, alpha = picture(worker, save(tmp_path / "a.glb")).getpixel(LEFT)
    assert max(colour) < 45 and alpha == 255
    given_to(tree, "Emission Color").default_value = (0, 1, 0, 1)
    given_to(tree, "Emission Strength").default_value = 20
    assert hues(picture(worker, save(tmp_path / "b.glb"))) == ["g", "g"]


@pytest.mark.parametrize(("suffix", "expected"), [("fbx", "g"), ("ply", "gb"), ("blend", "rg")])
def test_vertex_colours_tint_an_imported_material(scene, worker, tmp_path, suffix, expected):
    made, tree = card(scene)
    given_to(tree, "Base Color").default_value = (1, 1, 0, 1)
    layer = made.data.color_attributes.new("Col", "FLOAT_COLOR", "POINT")
    layer.data.foreach_set("color", [0, 1, 1, 1] * 4)
    made.data.color_attributes.active_color = layer
    assert hues(picture(worker, save(tmp_path / f"a.{suffix}"))) == [expected] * 2


@pytest.mark.parametrize("mirror", [1, -1])
def test_smooth_faces_are_shaded_like_a_finer_mesh(scene, worker, tmp_path, mirror):
    def middle(name):
        return np.asarray(picture(worker, save(tmp_path / name)), float)[56:136, 56:136, 0]

    scene.ops.mesh.primitive_uv_sphere_add(segments=128, ring_count=64)
    fine = middle("fine.blend")
    scene.data.objects.remove(scene.context.object)
    scene.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=8)
    scene.context.object.scale.x = mirror
    flat = middle("flat.blend")
    scene.context.object.data.shade_smooth()
    assert np.abs(middle("smooth.blend") - fine).mean() < np.abs(flat - fine).mean() / 2


@pytest.mark.parametrize("suffix", ["blend", "fbx"])
@pytest.mark.parametrize("place", ["Textures/paint.png", "models/PAINT.PNG", "maps/paint.tga"])
def test_a_moved_texture_is_found_and_followed(scene, worker, tmp_path, suffix, place):
    first = halves(tmp_path / "gone" / "paint.png", RED, BLUE)
    textured(scene, card(scene)[1], first)
    path = save(tmp_path / "pack" / "models" / f"a.{suffix}")
    first.unlink()
    halves(tmp_path / "pack" / "another model" / "paint.png", RED, RED)
    assert hues(picture(worker, path)) == ["rgb", "rgb"]
    watched = read(worker, path, ["thumbnail"]).needs.stamps
    assert (
        watched[str(path.with_name("paint.png"))]
        == watched[str(tmp_path / "pack/Textures/paint.png")]
        == ""
    )
    for colour, hue in ((GREEN, "g"), (BLUE, "b")):
        moved = halves(tmp_path / "pack" / place, colour, colour)
        assert hues(picture(worker, path)) == [hue, hue]
    assert read(worker, path, ["thumbnail"]).needs.stamps[str(moved)]


@pytest.mark.parametrize("has_pillow", [True, False])
def test_decoding_shrinks_and_refuses_what_is_unusable(scene, tmp_path, monkeypatch, has_pillow):
    from lookalike.bpy_render import texels

    if not has_pillow:
        monkeypatch.setattr(texels.util, "find_spec", lambda name: None)
    encoded = halves(tmp_path / "a.png", RED, (*BLUE, 0), 1024).read_bytes()
    small = texels.decode(encoded, 128)
    assert small.shape == (128, 128, 4)
    assert small[0, [0, -1]].tolist() == [[*RED, 255], [*BLUE, 0]]
    assert texels.decode(b"no picture", 128) is None
    monkeypatch.setattr(texels, "_MAX_PIXELS", 1000 * 1000)
    assert texels.decode(encoded, 128) is None
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + encoded[24:29]
    vast = encoded[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded[33:]
    assert texels.decode(vast, 128) is None


@given(
    st.integers(1, 99), st.integers(1, 99), st.sampled_from(["PNG", "JPEG"]), st.integers(0, 200)
)
def test_a_pictures_size_is_read_from_its_header(width, height, kind, cut):
    from lookalike.bpy_render.texels import _declared_pixels

    encoded = io.BytesIO()
    Image.new("RGB", (width, height)).save(encoded, kind)
    assert _declared_pixels(encoded.getvalue()) == width * height
    assert _declared_pixels(encoded.getvalue()[:cut]) in {0, width * height}


@given(st.integers(0, 1000))
def test_faces_that_tile_a_square_cover_each_pixel_once(seed):
    middle = np.random.default_rng(seed).integers(3, 19, 2) / 2
    points = np.array([[1, 11, 11, 1, middle[0]], [1, 1, 11, 11, middle[1]], [0.5] * 5], np.float32)
    fan = np.array([[corner, (corner + 1) % 4, 4] for corner in range(4)])
    found = rasterise(points, fan, np.ones(4, bool), np.zeros(4, np.float32), 12)
    assert found.pixels.tolist() == np.arange(144).reshape(12, 12)[1:11, 1:11].ravel().tolist()


def test_a_bench_is_seen_from_the_side_that_one_sits_on():
    bench = join([box((0, 0, 0), (2, 1, 0.2)), box((0, 0.45, 0.5), (2, 0.1, 1))])
    assert not faces_away(bench, np.eye(3))
    assert faces_away(bench, np.diag([-1, -1, 1]))
    assert not faces_away(box(), np.eye(3))


@pytest.mark.parametrize("y_up", [False, True])
def test_an_obj_stands_on_the_plane_that_it_rests_on(worker, tmp_path, y_up):
    mesh = chair()
    mesh.vertices[:, 2] -= mesh.vertices[:, 2].min()
    mesh = mesh.turned(Y_TO_Z.T) if y_up else mesh
    with (tmp_path / "a.obj").open("w") as file:
        np.savetxt(file, mesh.vertices, "v %f %f %f")
        np.savetxt(file, mesh.triangles + 1, "f %d %d %d")
    ((facts, _),) = read(worker, tmp_path / "a.obj", ["thumbnail"]).assets
    assert facts.y_up == y_up


def test_every_kind_of_node_and_operation_gives_a_colour(scene):
    from lookalike.bpy_render.node_values import UV, Tree

    tree = card(scene)[1]
    base, uv = given_to(tree, "Base Color"), tree.nodes.new("ShaderNodeUVMap").outputs[0]
    layers = {(UV, ""): Layer(np.eye(3, dtype=np.float32), np.array([[0, 1, 2]]))}
    tried = set()
    for kind in (name for name in dir(scene.types) if name.startswith("ShaderNode")):
        try:
            node = tree.nodes.new(kind)
        except RuntimeError:
            continue
        choices = [
            (name, item.identifier)
            for name in ("operation", "blend_type", "vector_type", "data_type")
            if name in node.bl_rna.properties
            for item in node.bl_rna.properties[name].enum_items
        ]
        for choice in choices or [("label", "")]:
            with suppress(TypeError):
                setattr(node, *choice)
            for output in (one for one in node.outputs if one.enabled and one.type != "SHADER"):
                tree.links.new(output, base)
                for socket in [one for one in node.inputs if one.enabled][:2]:
                    tree.links.new(uv, socket)
                spots = Spots(layers, np.zeros(5, int), np.full((3, 5), 1 / 3))
                assert spots.value(Tree(tree).value(base)).shape in {(1, 1), (1, 3), (5, 1), (5, 3)}
                tried.add(node.type)
        tree.nodes.remove(node)
    assert len(tried) > 50
