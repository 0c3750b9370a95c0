"""Where the paths that a .blend file stores lead on this machine."""

import ntpath
import os
import posixpath
import re
from pathlib import Path
from typing import Any

import bpy


def location(source: Any) -> Path:
    """The file behind a library, a cache file, an image or any other data with a `filepath`."""
    owner = bpy.data.filepath
    # Blender rewrites even indirect libraries' paths relative to the open file.
    if source.library and not isinstance(source, bpy.types.Library):
        owner = absolute_name(source.library.filepath, owner)
    path = Path(absolute_name(source.filepath, owner))
    try:
        return path.resolve()
    except (OSError, RuntimeError):  # A share that refuses the login, or a loop of links.
        return path


def absolute_name(stored: str, owner: str, windows: bool = os.name == "nt") -> str:
    """What `stored` means in the .blend file `owner`, whichever system saved it.

    Only two forward slashes mean the owner's folder. Two backslashes start a network path.
    """
    rules = ntpath if windows else posixpath
    name = stored.replace("\\", "/")
    if stored.startswith("//"):
        name = rules.join(rules.dirname(owner), ".", name.lstrip("/"))
    elif windows and re.match("/[^/]", name):
        name = os.environ.get("SYSTEMDRIVE", "C:") + name
    elif not windows:
        # Where Blender itself looks: C:\a is /c/a, and \\nas\a is /nas/a.
        name = re.sub("^([A-Za-z]):/", lambda drive: f"/{drive[1].lower()}/", name)
        name = re.sub("^/+", "/", name)
    return str(rules.normpath(name))
