import subprocess
import sys

import numpy as np
import pytest
from model_files import SURVEY, added, dae, dae_geometry, dae_source, is_shape, size_of, words
from PIL import Image
from shapes import add_object, box, chair, read, save

from lookalike.core.errors import UnusableFileError
from lookalike.core.geometry.mesh import Mesh

CUBE = dae_geometry("g", box())
USE = '<instance_geometry url="#g"/>'
NESTED = dae(
    CUBE + dae_geometry("h", box((0, 0, 2))),
    '<node name="Left"><instance_node url="#outer"/></node>'
    '<node name="Right"><translate>4 0 0</translate><instance_node url="#outer"/></node>',
    '<library_nodes><node id="outer"><node><rotate>1 0 0 90</rotate><instance_node url="#inner"/>'
    f'</node></node><node id="inner">{USE}<instance_geometry url="#h"/></node></library_nodes>',
)


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "a.dae").write_text(text)
        return tmp_path / "a.dae"

    return write


def test_nested_components_keep_their_parts_names_and_shared_meshes(scene, worker, write):
    assert size_of(worker, write(NESTED)) == [5, 3, 1]
    mesh = added(scene, write(NESTED))
    assert (len(mesh.triangles), mesh.vertices[:, 1].min()) == (48, pytest.approx(-2.5))
    assert {one.name for one in scene.data.objects if not one.parent} == {"Left", "Right"}
    assert [data.users for data in scene.data.meshes] == [2]


@pytest.mark.parametrize(("up", "size"), [("X", [1, 1.5, 0.5]), ("Y", [0.5, 1.5, 1])])
def test_units_and_up_axes(worker, write, up, size):
    asset = f'<unit meter="0.5"/><up_axis>{up}_UP</up_axis>'
    assert size_of(worker, write(dae(dae_geometry("g", box(size=(1, 2, 3))), asset=asset))) == size


def test_a_shear_is_kept(worker, write):
    node = f"<node><matrix>1 2 0 0 0 1 0 0 0 0 1 0 0 0 0 1</matrix>{USE}</node>"
    assert size_of(worker, write(dae(CUBE, node))) == [3, 1, 1]


def test_parts_that_are_placed_at_survey_coordinates(worker, write):
    nodes = "".join(
        f"<node><translate>{words(SURVEY + step)}</translate>{USE}</node>" for step in (0, 1.1)
    )
    assert size_of(worker, write(dae(CUBE, nodes))) == [2.1, 2.1, 2.1]


@pytest.mark.parametrize(
    ("faces", "area"),
    [
        ("<polylist>{}<vcount>6</vcount><p>6 7 3 0 1 2</p></polylist>", 7),
        ("<polygons>{}<ph><p>0 1 2 3</p><h>4 7 6 5</h></ph></polygons>", 8),
        ("<trifans>{0}<p>0 1 2 3</p></trifans><linestrips>{0}<p>0 1</p></linestrips>", 9),
    ],
)
def test_concave_holed_and_fanned_faces_keep_their_area(scene, write, faces, area):
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])
    points = Mesh(np.vstack([3 * square, square + np.array([1, 1, 0])]), np.zeros((0, 3), int))
    mesh = added(scene, write(dae(dae_geometry("g", points, faces))))
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    heights = np.cross(b - a, c - a)[:, 2] / 2
    assert (heights >= 0).all() and heights.sum() == pytest.approx(area)


def test_materials_uvs_colours_and_normals(scene, write, tmp_path):
    Image.new("RGB", (4, 2)).save(tmp_path / "my wood.png")
    shadings = {"red": "<color>1 0 0 1</color>", "wood": '<texture texture="i" texcoord="uv"/>'}
    more = '<library_images><image id="i"><init_from>my%20wood.png</init_from></image>'
    more += "</library_images>"
    for name, diffuse in shadings.items():
        more += (
            f'<library_effects><effect id="{name}-fx"><profile_COMMON><technique><lambert><diffuse>'
            f"{diffuse}</diffuse></lambert></technique></profile_COMMON></effect></library_effects>"
            f'<library_materials><material id="{name}"><instance_effect url="#{name}-fx"/>'
            "</material></library_materials>"
        )
    values = {"TEXCOORD": ([0.25, 0.5], "ST"), "NORMAL": ([0.6, 0, 0.8], "XYZ")}
    values["COLOR"] = [0, 1, 0], "RGB"
    sources = "".join(dae_source(name, *rest) for name, rest in values.items())
    inputs = "".join(f'<input offset="1" semantic="{name}" source="#{name}"/>' for name in values)
    faces = '<triangles material="red">{0}<p>0 1 2</p></triangles>'
    faces += f'<triangles material="wood">{{0}}{inputs}<p>0 0 2 0 3 0</p></triangles>'
    square = Mesh(np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]]), np.zeros((0, 3), int))
    bound = "".join(f'<instance_material symbol="{name}" target="#{name}"/>' for name in shadings)
    node = f'<node><instance_geometry url="#g">{bound}</instance_geometry></node>'
    added(scene, write(dae(dae_geometry("g", square, faces, sources), node, more)))
    (data,) = scene.data.meshes
    red, wood = (data.materials[face.material_index].node_tree.nodes for face in data.polygons)
    assert red["Principled BSDF"].inputs["Base Color"].default_value[:] == (1, 0, 0, 1)
    assert wood["Principled BSDF"].inputs["Base Color"].links[0].from_node.image.size[:] == (4, 2)
    assert data.uv_layers[0].uv[3].vector[:] == (0.25, 0.5)
    assert data.color_attributes.active_color.data[3].color[:] == (0, 1, 0, 1)
    assert data.corner_normals[5].vector[:] == pytest.approx((0.6, 0, 0.8), abs=0.01)


def test_a_skin_is_read_in_its_bind_pose_and_added_with_its_rig(scene, worker, tmp_path):
    if scene.app.version >= (5, 0):
        pytest.skip("this Blender can neither write Collada nor keep its rigs")
    scene.ops.object.armature_add()
    skin = add_object("chair", chair())
    skin.parent, skin.scale = scene.context.object, (2, 2, 2)
    skin.vertex_groups.new(name="Bone").add(range(48), 1, "REPLACE")
    skin.modifiers.new("rig", "ARMATURE").object = skin.parent
    path = save(tmp_path / "a.dae")
    assert size_of(worker, path) == pytest.approx(2 * np.ptp(chair().vertices, axis=0), abs=1e-3)
    added(scene, path)
    assert [one.type for one in scene.data.objects["chair"].modifiers] == ["ARMATURE"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (dae(CUBE).replace("0.5", "NaN", 1), "not finite"),
        (dae(CUBE).replace("0.5", "0,5"), "decimal commas"),
        (dae(CUBE)[:-60], "cut off"),
        (dae(CUBE.replace("<triangles", '<triangles count="13"')), "not as long as it says"),
        (dae(CUBE.replace("<p>", "<p>0 1 -2 ")), "does not exist"),
        (dae(""), "the geometry #g, which is missing"),
        (dae(CUBE).replace('url="#g"', 'url="b.dae#g"'), "from another file"),
        (dae(CUBE, '<node id="a"><instance_node url="#a"/></node>'), "contains itself"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + dae(CUBE), "entities"),
    ],
    ids=range(9),
)
def test_damage_is_named(worker, write, text, cause):
    assert cause in read(worker, write(text)).failure


def test_without_pycollada_nothing_is_misread(scene, write, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "collada", None)
    with pytest.raises(UnusableFileError, match="needs the pycollada package"):
        added(scene, write(NESTED))
    if scene.app.version < (5, 0):
        scene.ops.wm.read_homefile(use_empty=True)
        add_object("box", box())
        assert len(added(scene, save(tmp_path / "b.dae")).triangles) == 12


def test_an_animated_file_that_blender_refuses_is_added_all_the_same(scene, write):
    more = "<library_animations><animation><channel/></animation></library_animations>"
    assert len(added(scene, write(dae(CUBE, more=more))).triangles) == 12


def test_broken_normals_do_not_cost_the_shape(worker, write):
    faces = '<triangles>{}<input offset="0" semantic="NORMAL" source="#n"/>'
    faces += f"<p>{words(chair().triangles)}</p></triangles>"
    geometry = dae_geometry("g", chair(), faces, dae_source("n", [0, 0, 1], "XYZ"))
    assert is_shape(read(worker, write(dae(geometry))), chair())


def test_pycollada_does_not_bring_pillow_along():
    code = (
        "import sys; from lookalike.core.formats.collada_meshes import load_pycollada\n"
        "assert load_pycollada() and 'PIL' not in sys.modules; import PIL.Image"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_utf_16(worker, tmp_path):
    text = '<?xml version="1.0" encoding="utf-8"?>' + dae(dae_geometry("g", chair()))
    (tmp_path / "a.dae").write_text(text, "utf-16")
    assert is_shape(read(worker, tmp_path / "a.dae"), chair())
