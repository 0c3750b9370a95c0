"""Building the add-on's zip: the code, the wheels that it needs, and the models."""

import json
import platform
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core import VERSION
from ..core.default_models import named_models, with_defaults
from ..core.errors import LookalikeError
from ..core.files import SHIPPED, fingerprint, replacing, user_folder
from ..core.model_folder import model_files
from ..core.upright import WEIGHTS
from .places import PathLike, absolute, absolute_all

# Blender's name for each platform, and pip's.
PLATFORMS = {
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
}
# Extensions share Blender's numpy. These versions accept every numpy that a Blender with that
# Python has shipped, from 1.24.3 on, and none needs at run time a package that is not listed.
# A wheel for the stable ABI will not do: Blender would pick it for both Pythons.
_EVERY_PYTHON = ["onnxruntime==1.22.1", "pillow==11.3.0", "filelock==3.19.1", "packaging==25.0"]
_EVERY_PYTHON += ["platformdirs==4.4.0", "tqdm==4.67.1", "colorama==0.4.6"]
WHEELS = {
    "3.11": [*_EVERY_PYTHON, "scipy==1.15.3", "faiss-cpu==1.8.0"],
    "3.13": [*_EVERY_PYTHON, "scipy==1.16.2", "faiss-cpu==1.9.0.post1"],
}
_ROOT = Path(__file__).parent.parent
_FOLDERS = ("blender_addon", "bpy_render", "core", "headless")
_ENTRY = 'from .blender_addon import register, unregister\n\n__all__ = ["register", "unregister"]\n'
_MANIFEST = """\
schema_version = "1.0.0"
id = "lookalike"
version = "{version}"
name = "Lookalike"
tagline = "Find similar assets in your own library"
maintainer = "The Lookalike project"
type = "add-on"
tags = ["3D View", "Object", "Pipeline"]
blender_version_min = "4.2.0"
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
    out: PathLike, platforms: Iterable[str] = (), models: PathLike | Iterable[PathLike] = ()
) -> Iterator[tuple[Path, str]]:
    """A zip for each platform, by default this one. Wheels are downloaded with pip, once."""
    chosen = with_defaults(named_models(absolute_all(models)))
    for target in list(platforms) or [this_platform()]:
        if target not in PLATFORMS:
            raise LookalikeError(f"no zip for {target}; choose from {', '.join(PLATFORMS)}")
        path = absolute(out) / f"lookalike-{VERSION}-{target}.zip"
        write_zip(path, target, chosen, _fetch_wheels(target))
        yield path, target


def write_zip(path: Path, target: str, models: dict[str, Path], wheels: list[Path]) -> None:
    names = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels], indent=2)
    with (
        replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zip,
    ):
        manifest = _MANIFEST.format(version=VERSION, platform=target, wheels=names)
        zip.writestr("blender_manifest.toml", manifest)
        zip.writestr("__init__.py", _ENTRY)
        code = [file for folder in _FOLDERS for file in sorted((_ROOT / folder).rglob("*.py"))]
        for file in [*code, WEIGHTS, SHIPPED / "NOTICE.txt"]:
            zip.write(file, file.relative_to(_ROOT))
        for kind, folder in models.items():
            for name in model_files(folder):
                zip.write(folder / name, (SHIPPED / kind / name).relative_to(_ROOT))
        for wheel in wheels:
            zip.write(wheel, f"wheels/{wheel.name}", compresslevel=1)


def _fetch_wheels(target: str) -> list[Path]:
    folder = user_folder("cache") / "wheels" / fingerprint(PLATFORMS[target], WHEELS)
    if not folder.exists():
        if (_ROOT / "blender_manifest.toml").exists():
            raise LookalikeError("an extension may not run pip; build zips with the Python package")
        with replacing(folder) as partial:
            for python, requirements in WHEELS.items():
                command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
                command += [
                    "--only-binary=:all:",
                    f"--python-version={python}",
                    f"--dest={partial}",
                ]
                command += [f"--platform={tag}" for tag in PLATFORMS[target]]
                done = subprocess.run([*command, *requirements], capture_output=True, text=True)
                if done.returncode:
                    raise LookalikeError(
                        f"pip could not fetch the wheels: {done.stderr.strip()[-500:]}"
                    )
    return sorted(folder.glob("*.whl"))
