"""glTF files compressed with Draco or meshopt, which the bpy 5 wheels cannot decode themselves."""

import ctypes
import json

import numpy as np
import pytest
from model_files import is_shape
from PIL import Image
from shapes import chair, read

from lookalike.core.errors import UnusableFileError

CHAIR = chair()
POINTS = np.float32(CHAIR.vertices[:, [0, 2, 1]] * [1, 1, -1])
UVS = POINTS[:, :2] / 4 + 0.5
COLOURS = np.uint8(np.where(POINTS[:, 1:2] > POINTS[:, 1].mean(), [255, 0, 0], [0, 0, 255]))


def write_gltf(path, codec, data, views, primitive, buffers=()):
    """The accessors are positions, indices, UVs and colours."""
    accessors = [
        {"componentType": 5126, "type": "VEC3", "count": len(POINTS)},
        {"componentType": 5125, "type": "SCALAR", "count": CHAIR.triangles.size},
        {"componentType": 5126, "type": "VEC2", "count": len(POINTS)},
        {"componentType": 5121, "type": "VEC3", "count": len(POINTS), "normalized": True},
    ]
    if "meshopt" in codec:
        accessors = [accessors[0] | {"bufferView": 0}, accessors[1] | {"bufferView": 1}]
    document = {
        "asset": {"version": "2.0"},
        "extensionsUsed": [codec],
        "extensionsRequired": [codec],
        "buffers": [{"uri": "a%20b.bin", "byteLength": len(data)}, *buffers],
        "bufferViews": views,
        "accessors": accessors,
        "images": [{"uri": "wood.png"}],
        "textures": [{"source": 0}],
        "materials": [{"name": "Wood", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "meshes": [{"primitives": [primitive | {"indices": 1}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    Image.new("RGB", (4, 4)).save(path.parent / "wood.png")
    (path.parent / "a b.bin").write_bytes(data)
    path.write_text(json.dumps(document))
    return path


def write_draco(path, kept=None):
    draco, codec = pytest.importorskip("DracoPy"), "KHR_draco_mesh_compression"
    data = draco.encode(POINTS, CHAIR.triangles, 20, colors=COLOURS, tex_coord=np.float64(UVS))
    ids = {one["attribute_type"]: one["unique_id"] for one in draco.decode(data).attributes}
    stored = {"POSITION": ids[0], "COLOR_0": ids[2], "TEXCOORD_0": ids[3]}
    primitive = {
        "attributes": {"POSITION": 0, "TEXCOORD_0": 2, "COLOR_0": 3},
        "material": 0,
        "extensions": {codec: {"bufferView": 0, "attributes": stored}},
    }
    data = data[:kept]
    return write_gltf(path, codec, data, [{"buffer": 0, "byteLength": len(data)}], primitive)


def write_meshopt(path, **changes):
    from lookalike.bpy_render.importers import meshoptimizer_library

    if not (found := meshoptimizer_library()):
        pytest.skip("this Blender has no meshoptimizer")
    library, codec, size = ctypes.CDLL(str(found)), "EXT_meshopt_compression", ctypes.c_size_t

    def encoded(function, *arguments):
        output = ctypes.create_string_buffer(10_000)
        length = library[function](output, size(len(output)), *arguments)
        return output.raw[:length]

    # The exponential filter stores an 8-bit exponent above a 24-bit mantissa.
    packed = np.int32(np.round(POINTS * 2**20)) & 0xFFFFFF | np.int32(-20 << 24)
    corners = np.uint32(CHAIR.triangles)
    points = encoded("meshopt_encodeVertexBuffer", packed.tobytes(), size(len(POINTS)), size(12))
    faces = encoded("meshopt_encodeIndexBuffer", corners.tobytes(), size(corners.size))
    streams = [
        {"mode": "ATTRIBUTES", "filter": "EXPONENTIAL", "count": len(POINTS), "byteStride": 12}
        | {"byteLength": len(points)},
        {"mode": "TRIANGLES", "count": corners.size, "byteStride": 4}
        | {"byteOffset": len(points), "byteLength": len(faces)},
    ]
    views = [
        {"buffer": 1, "byteLength": 1, "extensions": {codec: stream | {"buffer": 0} | changes}}
        for stream in streams
    ]
    fallback = {"byteLength": 1, "extensions": {codec: {"fallback": True}}}
    primitive = {"attributes": {"POSITION": 0}}
    return write_gltf(path, codec, points + faces, views, primitive, [fallback])


@pytest.mark.parametrize("write", [write_draco, write_meshopt])
def test_a_compressed_file_is_read(worker, tmp_path, write):
    assert is_shape(read(worker, write(tmp_path / "a.gltf")), CHAIR)


def test_draco_keeps_uvs_colours_and_textures(scene, tmp_path):
    from lookalike.bpy_render.importers import import_file

    import_file(write_draco(tmp_path / "a.gltf"))
    (mesh,) = scene.data.meshes
    corners = np.array([mesh.vertices[loop.vertex_index].co for loop in mesh.loops])
    uvs = np.array([corner.uv for corner in mesh.uv_layers[0].data])
    assert uvs == pytest.approx(corners[:, [0, 2]] * [0.25, -0.25] + 0.5, abs=1e-4)
    reds = [corner.color[0] == 1 for corner in mesh.color_attributes[0].data]
    assert reds == (corners[:, 2] > POINTS[:, 1].mean()).tolist()
    assert mesh.materials[0].name == "Wood"
    assert [tuple(image.size) for image in scene.data.images] == [(4, 4)]


def test_draco_scales_sixteen_bit_colours(scene, tmp_path):
    from lookalike.bpy_render.importers import import_file

    draco, codec = pytest.importorskip("DracoPy"), "KHR_draco_mesh_compression"
    grey = np.full((len(POINTS), 3), 0x8000, np.uint16)
    data = draco.encode(POINTS, CHAIR.triangles, 20, generic_attributes={7: grey})
    (position,) = (
        one["unique_id"] for one in draco.decode(data).attributes if one["unique_id"] != 7
    )
    stored = {"bufferView": 0, "attributes": {"POSITION": position, "COLOR_0": 7}}
    primitive = {"attributes": {"POSITION": 0, "COLOR_0": 3}, "extensions": {codec: stored}}
    views = [{"buffer": 0, "byteLength": len(data)}]
    import_file(write_gltf(tmp_path / "a.gltf", codec, data, views, primitive))
    assert scene.data.meshes[0].color_attributes[0].data[0].color[0] == pytest.approx(0.5, abs=0.01)


def test_a_missing_draco_decoder_is_blamed_on_the_build(scene, tmp_path, monkeypatch):
    from lookalike.bpy_render.importers import import_file

    if scene.app.version < (5,):
        pytest.skip("this Blender decodes Draco itself")
    monkeypatch.setattr("lookalike.core.formats.gltf_compression._load_dracopy", lambda: None)
    with pytest.raises(UnusableFileError, match=r"no Draco decoder.*blender\.org's builds have"):
        import_file(write_draco(tmp_path / "a.gltf"))


@pytest.mark.parametrize(
    "write, damage",
    [
        (write_draco, {"kept": 3}),
        (write_draco, {"kept": 60}),
        (write_meshopt, {"byteLength": 20}),
        (write_meshopt, {"byteStride": 3}),
        (write_meshopt, {"filter": "QUATERNION"}),
    ],
)
def test_damaged_compression_is_refused(scene, tmp_path, write, damage):
    from lookalike.bpy_render.importers import import_file

    with pytest.raises(UnusableFileError, match=r"damaged glTF: its (Draco|meshopt) data"):
        import_file(write(tmp_path / "a.gltf", **damage))
