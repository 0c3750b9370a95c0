"""The other files that a USD file is composed from."""

import re
from pathlib import Path

import bpy

from ..core.errors import UnusableFileError
from ..core.formats import FORMATS


def usd_layers(path: Path) -> list[Path]:
    """Sublayers, references and payloads at any depth, whether or not they exist."""
    if path.suffix.lower() == ".usdz":
        return []
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    try:
        from pxr import Tf, UsdUtils
    except ImportError:  # Some builds have no USD for Python.
        return []
    try:
        layers, _, unresolved = UsdUtils.ComputeAllDependencies(str(path))
    except Tf.ErrorException as error:
        raise UnusableFileError(f"damaged USD: {error.args[0].commentary.strip()}") from error
    names = [layer.realPath for layer in layers] + list(unresolved)
    # A name such as "a.usdz[b.usdc]" lies inside a package, which is the file that counts.
    files = {path.parent / re.sub(r"(?<=\.usdz)\[.*", "", name) for name in names}
    return [file for file in files - {path} if FORMATS.get(file.suffix.lower()) == "USD"]
