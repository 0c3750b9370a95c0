"""A Blender material as a thumbnail shows it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.mesh import Array
from ..core.geometry.paint import Finish, Value, constant, derived
from .node_maths import mix
from .node_trees import material_tree
from .node_values import Tree

# The clearest glass still covers this much, so that it can be seen.
_GLASS_ALPHA = 0.3
_NONE, _ALL = constant(0), constant(1)


@dataclass(frozen=True)
class Material:
    """A finish, with the mesh layers and the files that it depends on."""

    finish: Finish = field(default_factory=Finish)
    layers: set[tuple[str, str]] = field(default_factory=set)
    files: list[Path] = field(default_factory=list)


def read_material(material: Any) -> Material:
    return _read(material.original.session_uid, material.original) if material else Material()


@lru_cache(256)
def _read(session_uid: int, material: Any) -> Material:
    viewport = Finish(
        constant(*material.diffuse_color[:3]),
        constant(material.diffuse_color[3] or 1),
        metal=constant(material.metallic),
        roughness=constant(material.roughness),
    )
    nodes = material_tree(material)
    output = nodes and (nodes.get_output_node("CYCLES") or nodes.get_output_node("EEVEE"))
    if not output:
        return Material(viewport)
    tree = Tree(nodes)
    try:
        with np.errstate(all="ignore"):
            finish = _shader(tree, output.inputs["Surface"]) or viewport
    except Exception:  # Nodes that cannot be followed are no reason to lose the asset.
        finish = viewport
    if not callable(finish.alpha) and finish.alpha.min() > 0:
        finish = replace(finish, alpha=finish.alpha.clip(_GLASS_ALPHA))
    finish = replace(finish, one_sided=material.use_backface_culling)
    return Material(finish, tree.layers, tree.files)


def _shader(tree: Tree, socket: Any) -> Finish | None:
    tree, origin = tree.origin(socket)
    if not origin.is_output:
        return None
    node = origin.node
    if origin.type != "SHADER":
        glow = tree.output(origin)
        return None if glow is None else _glowing(glow)
    inputs = node.inputs
    match node.type:
        case "BSDF_PRINCIPLED":
            return _principled(tree, inputs)
        case "MIX_SHADER":
            factor = tree.value(inputs[0])
            return _mixed(factor, _shader(tree, inputs[1]), _shader(tree, inputs[2]))
        case "ADD_SHADER":
            return _added(_shader(tree, inputs[0]), _shader(tree, inputs[1]))
        case "EMISSION" | "BACKGROUND":
            return _glowing(derived(np.multiply, *map(tree.value, inputs[:2])))
        case "BSDF_TRANSPARENT" | "HOLDOUT":
            return Finish(alpha=_NONE)
    if not inputs or inputs[0].type != "RGBA":
        return None
    finish = Finish(tree.value(inputs[0]))
    if node.type in {"BSDF_GLASS", "BSDF_REFRACTION"}:
        return replace(finish, alpha=constant(_GLASS_ALPHA), roughness=_NONE)
    if node.type in {"BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"}:
        return replace(finish, metal=_ALL, roughness=_plain(tree, inputs["Roughness"], 0.5))
    return finish


def _principled(tree: Tree, inputs: Any) -> Finish:
    glow = tree.value(inputs["Emission Strength"])
    if callable(glow) or glow.any():
        glow = derived(np.multiply, glow, tree.value(inputs["Emission Color"], _NONE))
    metal = _plain(tree, inputs["Metallic"], 0)
    clearness = _plain(tree, inputs["Transmission Weight"], 0) * (1 - metal)
    cover = mix(clearness, _ALL, constant(_GLASS_ALPHA))
    alpha = derived(np.multiply, tree.value(inputs["Alpha"], _ALL), cover)
    roughness = _plain(tree, inputs["Roughness"], 0.55)
    return Finish(tree.value(inputs["Base Color"]), alpha, glow, metal, roughness)


def _plain(tree: Tree, socket: Any, usual: float) -> Array:
    """A number that hardly shows in a thumbnail, and so is not worth decoding a texture for."""
    origin = tree.origin(socket)[1]
    is_plain = origin.type == "VALUE" and (not origin.is_output or origin.node.type == "VALUE")
    return constant(origin.default_value if is_plain else usual)


def _glowing(glow: Value) -> Finish:
    return Finish(_NONE, glow=glow, roughness=_ALL)


def _mixed(factor: Value, a: Finish | None, b: Finish | None) -> Finish | None:
    if not a or not b:
        return a or b
    if not callable(factor) and not 0 < factor.item() < 1:
        return b if factor.item() >= 1 else a
    alpha: Value = _ALL
    share = factor
    if a.is_sheer or b.is_sheer:
        alpha = derived(mix, factor, a.alpha, b.alpha)
        share = derived(lambda f, own, both: f * own / both.clip(1e-6), factor, b.alpha, alpha)
    names = "colour", "glow", "metal", "roughness"
    colour, glow, metal, roughness = (
        derived(mix, share, getattr(a, name), getattr(b, name)) for name in names
    )
    return Finish(colour, alpha, glow, metal, roughness)


def _added(a: Finish | None, b: Finish | None) -> Finish | None:
    if not a or not b:
        return a or b
    colour, glow = derived(np.add, a.colour, b.colour), derived(np.add, a.glow, b.glow)
    return Finish(colour, derived(np.maximum, a.alpha, b.alpha), glow)
