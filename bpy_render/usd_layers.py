"""What a USD file holds that Blender does not import."""

import hashlib
from importlib import util
from pathlib import Path
from typing import Any

import bpy

_MAX_VARIANTS = 200


def has_usd() -> bool:
    """Some builds of Blender have no USD for Python."""
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    return bool(util.find_spec("pxr"))


def usd_extras(path: Path) -> list[str]:
    """The surfaces that Blender does not import: proxies, guides and invisible ones."""
    if not has_usd():
        return []
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(str(path))
    shapes = [UsdGeom.Imageable(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Gprim)]
    return sorted(
        shape.GetPrim().GetName()
        for shape in shapes
        if shape.ComputePurpose() in {"proxy", "guide"} or shape.ComputeVisibility() == "invisible"
    )


def usd_variants(path: Path) -> tuple[list[str], list[str]]:
    """A text for each variant set, and a digest of what each of its variants holds."""
    if not has_usd():
        return [], []
    from pxr import Usd

    stage = Usd.Stage.Open(str(path))
    # Choices are made in a layer that exists only in memory.
    stage.SetEditTarget(stage.GetSessionLayer())
    sets = [(one.GetPath(), n) for one in stage.Traverse() for n in one.GetVariantSets().GetNames()]
    texts: list[str] = []
    digests: list[str] = []
    for place, name in sets:
        choices = stage.GetPrimAtPath(place).GetVariantSet(name).GetVariantNames()
        texts.append(f"{name}: {' | '.join(choices)}")
        for choice in choices[: max(0, _MAX_VARIANTS - len(digests))]:
            stage.GetPrimAtPath(place).GetVariantSet(name).SetVariantSelection(choice)
            digests.append(_digest(stage.GetPrimAtPath(place)))
            stage.GetSessionLayer().Clear()
    return list(dict.fromkeys(texts)), digests


def _digest(root: Any) -> str:
    from pxr import Usd

    digest = hashlib.sha256()
    for prim in Usd.PrimRange(root, Usd.TraverseInstanceProxies()):
        for attribute in prim.GetAuthoredAttributes():
            value = attribute.Get(Usd.TimeCode.EarliestTime())
            try:
                digest.update(bytes(memoryview(value)))
            except (TypeError, ValueError, BufferError):
                digest.update(str(value).encode())
        for relation in prim.GetAuthoredRelationships():
            digest.update(" ".join(target.name for target in relation.GetTargets()).encode())
    return digest.hexdigest()
