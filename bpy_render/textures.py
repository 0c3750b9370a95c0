"""Finding the pictures that a file names."""

import os
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy


def find_texture(image: Any, folder: Path) -> None:
    """Files often name a texture by where it lay on their author's disk."""
    if not image.packed_file and not os.path.isfile(bpy.path.abspath(image.filepath)):
        name = PureWindowsPath(image.filepath).name
        places = (folder / inner / name for inner in ("", "textures", "Textures"))
        if found := next(filter(os.path.isfile, places), None):
            image.filepath = str(found)
