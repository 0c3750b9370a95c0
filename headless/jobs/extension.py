"""Building the add-on's zip: the code, the wheels that it needs, and the models."""

import json
import os
import platform
import sys
import tomllib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core import VERSION
from ...core.errors import LookalikeError
from ...core.files import ROOT, SHIPPED, replacing
from ...core.geometry.upright import WEIGHTS
from ...core.models.default_models import named_models, with_defaults
from ...core.models.model_folder import model_files
from ...core.models.text_model import SHIPPED_TEXT, text_model_files, text_model_folder
from ...core.search.vocabulary import VOCABULARY
from ..places import PathLike, absolute, absolute_all, listed
from .extension_wheels import PLATFORMS, fetch_wheels

_FOLDERS = ("blender_addon", "bpy_render", "core", "headless")
_ENTRY = 'from .blender_addon import register, unregister\n\n__all__ = ["register", "unregister"]\n'
_MANIFEST_NAME = "blender_manifest.toml"
# Blender 4.2.0 unpacks the wrong Python's wheels. 4.2.13 is the first known to pick its own.
_MANIFEST = """\
schema_version = "1.0.0"
id = "lookalike"
version = "{version}"
name = "Lookalike"
tagline = "Find similar assets in your own library"
maintainer = "The Lookalike project"
type = "add-on"
tags = ["3D View", "Object", "Pipeline"]
blender_version_min = "4.2.13"
license = ["SPDX:GPL-3.0-or-later"]
platforms = ["{platform}"]
wheels = {wheels}

[permissions]
files = "Read asset libraries and keep a search index"
"""


def this_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{system}-{'arm64' if platform.machine().lower() in {'arm64', 'aarch64'} else 'x64'}"


def build_extensions(
    out: PathLike, platforms: str | Iterable[str] = (), models: PathLike | Iterable[PathLike] = ()
) -> Iterator[tuple[Path, str]]:
    """A zip for each platform, by default this one. Wheels are downloaded with pip, once."""
    paths = {}
    for target in listed(platforms) or [this_platform()]:
        if target not in PLATFORMS:
            raise LookalikeError(f"no zip for {target}; choose from {', '.join(PLATFORMS)}")
        path = paths[target] = absolute(out) / f"lookalike-{VERSION}-{target}.zip"
        if os.path.lexists(path) and not _is_our_zip(path):
            raise LookalikeError(
                f"{path} is not a zip that Lookalike made; move it, or choose another --out folder"
            )
    chosen = with_defaults(named_models(absolute_all(models)))
    for target, path in paths.items():
        write_zip(path, target, chosen, fetch_wheels(target))
        yield path, target


def write_zip(path: Path, target: str, models: dict[str, Path], wheels: list[Path]) -> None:
    names = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels], indent=2)
    with (
        replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zip,
    ):
        manifest = _MANIFEST.format(version=VERSION, platform=target, wheels=names)
        zip.writestr(_MANIFEST_NAME, manifest)
        zip.writestr("__init__.py", _ENTRY)
        code = [file for folder in _FOLDERS for file in sorted((ROOT / folder).rglob("*.py"))]
        licences = sorted((SHIPPED / "licences").iterdir())
        vocabulary = sorted(VOCABULARY.iterdir())
        for file in [*code, WEIGHTS, SHIPPED / "NOTICE.txt", *licences, *vocabulary]:
            zip.write(file, file.relative_to(ROOT))
        for kind, folder in models.items():
            for name in model_files(folder):
                zip.write(folder / name, (SHIPPED / kind / name).relative_to(ROOT))
        text = text_model_folder(thorough=True)
        for name in text_model_files(text):
            zip.write(text / name, (SHIPPED_TEXT / name).relative_to(ROOT), compresslevel=1)
        for wheel in wheels:
            zip.write(wheel, f"wheels/{wheel.name}", compresslevel=1)


def _is_our_zip(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as zip:
            return tomllib.loads(zip.read(_MANIFEST_NAME).decode()).get("id") == "lookalike"
    # An encrypted member, or one in an unknown compression, raises RuntimeError.
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return False
