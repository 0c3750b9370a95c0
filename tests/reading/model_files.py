"""Writers for the formats that Blender cannot export, or not with the quirks that tests need."""

import json
import struct
import zipfile

import numpy as np
from shapes import read

from lookalike.core.geometry.congruence import Shape, are_same
from lookalike.core.geometry.mesh import Mesh, normalise

SURVEY = np.array([512_345.0, 5_412_345.0, 310.0])


def is_shape(outcome, mesh):
    assert not outcome.failure
    ((_, made),) = outcome.assets
    return are_same(Shape(Mesh(*made["surface"])), Shape(normalise(mesh)[0]))


def size_of(worker, path):
    outcome = read(worker, path)
    assert not outcome.failure
    return np.round(outcome.assets[0][0].size, 3).tolist()


def added(scene, path):
    """The surface that adding the file to an empty scene gives."""
    from lookalike.bpy_render.extract import SceneGeometry
    from lookalike.bpy_render.importers import import_file
    from lookalike.core.limits import Limits

    scene.ops.wm.read_homefile(use_empty=True)
    import_file(path)
    objects = list(scene.context.scene.objects)
    return SceneGeometry(scene.context.evaluated_depsgraph_get(), objects).mesh(objects, Limits())


def words(numbers):
    return " ".join(map(str, np.ravel(numbers).tolist()))


def ply(vertices, faces, form="binary_little_endian", claimed=None, names=("x", "y", "z")):
    header = f"ply\nformat {form} 1.0\nelement vertex {len(vertices)}\n"
    header += "".join(f"property double {name}\n" for name in names)
    header += f"element face {claimed or len(faces)}\n"
    header += "property list uchar int vertex_indices\nend_header\n"
    if form == "ascii":
        rows = [*vertices, *([len(face), *face] for face in faces)]
        return (header + "".join(words(row) + "\n" for row in rows)).encode()
    order = ">" if "big" in form else "<"
    rows = (struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces)
    return header.encode() + np.asarray(vertices, f"{order}f8").tobytes() + b"".join(rows)


def stl_text(mesh):
    facets = (
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"  vertex {words(corner)}\n" for corner in corners)
        + "endloop\nendfacet\n"
        for corners in mesh.vertices[mesh.triangles]
    )
    return f"solid a\n{''.join(facets)}endsolid a\n"


def edit_glb(path, change):
    data = path.read_bytes()
    end = 20 + int.from_bytes(data[12:16], "little")
    document = json.loads(data[20:end])
    change(document)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + data[end:]
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)


def dae_source(name, rows, axes):
    params = "".join(f'<param name="{axis}" type="float"/>' for axis in axes)
    return (
        f'<source id="{name}"><float_array>{words(rows)}</float_array>'
        f"<technique_common><accessor>{params}</accessor></technique_common></source>"
    )


def dae_geometry(name, mesh, faces=None, sources=""):
    """`faces` is XML in which {} stands for the input of the vertices."""
    faces = faces or f"<triangles>{{}}<p>{words(mesh.triangles)}</p></triangles>"
    return (
        f'<geometry id="{name}"><mesh>{dae_source(f"{name}p", mesh.vertices, "XYZ")}{sources}'
        f'<vertices id="{name}v"><input semantic="POSITION" source="#{name}p"/></vertices>'
        + faces.format(f'<input offset="0" semantic="VERTEX" source="#{name}v"/>')
        + "</mesh></geometry>"
    )


def dae(geometries, nodes='<node><instance_geometry url="#g"/></node>', more="", asset=None):
    return (
        '<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">'
        f"<asset>{asset or '<up_axis>Z_UP</up_axis>'}</asset>{more}"
        f"<library_geometries>{geometries}</library_geometries>"
        f'<library_visual_scenes><visual_scene id="s">{nodes}</visual_scene>'
        '</library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>'
    )


def object_3mf(number, mesh, values="", face_values=""):
    points = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in mesh.vertices)
    faces = "".join(
        f'<triangle v1="{a}" v2="{b}" v3="{c}" {face_values}/>' for a, b, c in mesh.triangles
    )
    return (
        f'<object id="{number}" {values}><mesh><vertices>{points}</vertices>'
        f"<triangles>{faces}</triangles></mesh></object>"
    )


def model_3mf(resources, build='<item objectid="1"/>', values='unit="meter"'):
    site = "http://schemas.microsoft.com/3dmanufacturing"
    return (
        f'<model {values} xmlns="{site}/core/2015/02" xmlns:p="{site}/production/2015/06" '
        f'xmlns:m="{site}/material/2015/02" xmlns:b="{site}/beamlattice/2017/02">'
        f"<resources>{resources}</resources><build>{build}</build></model>"
    )


def write_3mf(path, model, more=None):
    links = '<Relationships><Relationship Target="/3D/A.model" Type="x/3dmodel"/></Relationships>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {"_rels/.rels": links, "3D/a.model": model, **(more or {})}.items():
            archive.writestr(name, text)
    return path
