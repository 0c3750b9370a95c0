import pytest
from model_files import added, is_shape, model_3mf, object_3mf, size_of, write_3mf
from shapes import box, chair, read

from lookalike.core.geometry.mesh import join
from lookalike.core.limits import Limits

CUBE = object_3mf(1, box())


def assembly(number, *components):
    inner = "".join(f"<component {one}/>" for one in components)
    return f'<object id="{number}"><components>{inner}</components></object>'


def test_the_shape_in_any_letter_case(worker, tmp_path):
    path = write_3mf(tmp_path / "a.3MF", model_3mf(object_3mf(1, chair())))
    assert is_shape(read(worker, path), chair())


@pytest.mark.parametrize(("unit", "side"), [("", 0.001), ('unit="foot"', 0.305)])
def test_units(worker, tmp_path, unit, side):
    assert (
        size_of(worker, write_3mf(tmp_path / "a.3mf", model_3mf(CUBE, values=unit))) == [side] * 3
    )


def test_only_what_is_built_counts_with_its_transforms(scene, worker, tmp_path):
    resources = object_3mf(1, box(), 'name="Brick"') + object_3mf(2, box((0, 0, 9)))
    resources += object_3mf(3, box((0, 0, 9)), 'type="support"')
    moved = 'objectid="1" transform="1 0 0 0 1 0 0 0 1 2 0 0"'
    resources += assembly(4, 'objectid="1"', moved, 'objectid="3"')
    turned = '<item objectid="4" transform="0 1 0 -1 0 0 0 0 1 0 0 0"/>'
    path = write_3mf(tmp_path / "a.3mf", model_3mf(resources, turned))
    assert size_of(worker, path) == [1, 3, 1]
    assert added(scene, path).vertices[:, 1].max() == pytest.approx(2.5)
    assert {one.name for one in scene.data.objects if one.data} == {"Brick", "Brick.001"}


def test_further_model_parts_and_their_modifiers(scene, tmp_path):
    parts = (f'p:path="/3D/Objects/b.model" objectid="{number}"' for number in (1, 2))
    more = {
        "3D/Objects/b.model": model_3mf(CUBE + object_3mf(2, box((5, 0, 0))), ""),
        "Metadata/model_settings.config": '<config><object id="1"><part id="1" '
        'subtype="normal_part"><metadata key="name" value="Body"/></part>'
        '<part id="2" subtype="modifier_part"/></object></config>',
    }
    model = model_3mf(assembly(1, *parts), values='requiredextensions="p"')
    assert len(added(scene, write_3mf(tmp_path / "a.3mf", model, more)).triangles) == 12
    assert [one.name for one in scene.data.objects if one.data] == ["Body"]


def test_a_modifier_inside_a_mesh(worker, tmp_path):
    settings = (
        '<config><object id="1"><volume firstid="12" lastid="23">'
        '<metadata key="volume_type" value="SupportBlocker"/></volume></object></config>'
    )
    model = model_3mf(object_3mf(1, join([box(), box((5, 0, 0))])))
    path = write_3mf(tmp_path / "a.3mf", model, {"Metadata/Slic3r_PE_model.config": settings})
    assert size_of(worker, path) == [1, 1, 1]


def test_colours(scene, tmp_path):
    resources = (
        '<basematerials id="8"><base name="Red" displaycolor="#FF0000"/>'
        '<base name="Grey" displaycolor="#808080FF"/></basematerials>'
        '<m:colorgroup id="9"><m:color color="#00FF00"/><m:color color="#0000FF"/></m:colorgroup>'
    )
    resources += object_3mf(1, box(), 'name="a" pid="8" pindex="1"')
    resources += object_3mf(2, box(), 'name="b"', 'pid="9" p1="0" p2="1" p3="0"')
    build = '<item objectid="1"/><item objectid="2"/>'
    added(scene, write_3mf(tmp_path / "a.3mf", model_3mf(resources, build)))
    grey = scene.data.meshes["a"].materials["Grey"].diffuse_color[:]
    assert grey == pytest.approx((0.216, 0.216, 0.216, 1), abs=1e-3)
    corners = scene.data.meshes["b"].color_attributes[0].data[:2]
    assert [corner.color[:3] for corner in corners] == [(0, 1, 0), (0, 0, 1)]


DOUBLING = "".join(assembly(n + 1, *[f'objectid="{n}"'] * 2) for n in range(1, 40))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (model_3mf(CUBE) + " " * 2_000_000, "unpacked, the file is over the limit"),
        (model_3mf(CUBE + DOUBLING, '<item objectid="40"/>'), "triangles is over the limit"),
        (model_3mf('<object id="1"/>' + DOUBLING, '<item objectid="40"/>'), "objects is over"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + model_3mf(CUBE), "entities"),
        (model_3mf(assembly(1, 'objectid="1"')), "contains itself"),
        (model_3mf(""), "object 1, which is missing"),
        (model_3mf(CUBE.replace("0.5", "nan", 1)), "not finite"),
        (model_3mf(CUBE.replace('v1="0"', 'v1="8"', 1)), "does not exist"),
        (model_3mf(CUBE, values='requiredextensions="b"'), "beamlattice"),
        (model_3mf(CUBE)[:-30], "cut off"),
    ],
    ids=range(10),
)
def test_damage_and_excess_are_named(worker, tmp_path, model, cause):
    path = write_3mf(tmp_path / "a.3mf", model)
    assert cause in read(worker, path, limits=Limits(file_gigabytes=1e-3)).failure
