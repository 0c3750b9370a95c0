"""USD's reports of what it left out of a stage, as errors that name the cause."""

import os
import re
from pathlib import Path

from ..core.errors import MissingFileError, UnusableFileError
from ..core.formats.formats import FORMATS
from ..core.formats.usd_names import is_uri, outer_file

_UNOPENED = re.compile(
    r"Could not (?:open asset|load sublayer) @(.*?)@ (?:for \w+ introduced by|of layer) @(.*?)@"
)
_NO_PRIM = re.compile(r"Unresolved \w+ prim path @(.*?)@<(.*?)>")
_PACKED = re.compile(r"\.usdz\[(.*)\]$", re.IGNORECASE)
_CYCLE = re.compile(r"Cycle detected|has cycles")


def fault_in(report: str) -> UnusableFileError | None:
    """The first loss that `report` tells of. A lost MaterialX file takes no surface with it."""
    for name, layer in _UNOPENED.findall(report):
        if not name.lower().endswith(".mtlx"):
            return unopened(name, layer)
    for layer, prim in _NO_PRIM.findall(report):
        if not layer.lower().endswith(".mtlx"):
            wanted = "the default prim" if prim == "defaultPrim" else f"the prim {prim}"
            return UnusableFileError(f"it refers to {wanted} of {layer}, which has no such prim")
    if _CYCLE.search(report):
        return UnusableFileError("its layers or references refer to each other in a cycle")
    return None


def unopened(name: str, layer: str) -> UnusableFileError:
    """Why USD cannot open what `layer` calls `name`."""
    if is_uri(name):
        return UnusableFileError(
            f"it refers to {name}, and this Blender's USD has no resolver for such addresses"
        )
    file = Path(os.path.normpath(Path(outer_file(layer)).parent / outer_file(name)))
    if packed := _PACKED.search(name):
        name = packed[1]
    elif outer_file(layer).lower().endswith(".usdz") and not Path(name).anchor:
        file = Path(outer_file(layer))
    if not os.path.isfile(file):
        return MissingFileError(file)
    if FORMATS.get(Path(outer_file(name)).suffix.lower()) != "USD":
        return UnusableFileError(
            f"it refers to {name}, and this Blender's USD has no plug-in for that format"
        )
    if file.suffix.lower() == ".usdz" and not name.lower().endswith(".usdz"):
        return UnusableFileError(f"it needs {name}, which is missing or damaged in {file.name}")
    return UnusableFileError(f"it needs {name}, which is damaged or cannot be read")
