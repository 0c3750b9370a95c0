"""Getting at ONNX Runtime, which a Blender's other extensions may have replaced."""

import re
import sys
from importlib import metadata
from pathlib import Path
from types import ModuleType

from ..errors import ModelError

# blender.exe up to 5.0 brings this C++ runtime, and this is the last release that loads under it.
_OLD_CPP_RUNTIME = (14, 29)
WINDOWS_VERSION = "1.20.1"


def import_onnxruntime() -> ModuleType:
    if sys.platform == "win32" and "onnxruntime" not in sys.modules:
        from ..windows import cpp_runtime_version

        _refuse_if_too_new(cpp_runtime_version())
    try:
        import onnxruntime
    except (ImportError, OSError) as error:
        raise ModelError(
            f"onnxruntime cannot be loaded ({error}). Install Lookalike again; in Blender, also "
            "disable any other extension that brings onnxruntime, and restart"
        ) from error
    module: ModuleType = onnxruntime
    return module


def network_source(path: Path) -> str | bytes:
    """What to give a session. It takes only names that are valid Unicode, and paths may not be."""
    return str(path) if str(path).isascii() else path.read_bytes()


def _refuse_if_too_new(cpp_runtime: tuple[int, int] | None) -> None:
    """This must come before the import, which may crash the process instead of raising."""
    try:
        version = metadata.version("onnxruntime")
    except metadata.PackageNotFoundError:
        return
    is_newer = _minor_release(version) > _minor_release(WINDOWS_VERSION)
    if is_newer and cpp_runtime and cpp_runtime <= _OLD_CPP_RUNTIME:
        raise ModelError(
            f"onnxruntime {version} cannot run on this program's C++ runtime, which needs "
            f"{WINDOWS_VERSION}. If another extension brought {version}, disable it and restart "
            f"Blender; outside Blender, install onnxruntime=={WINDOWS_VERSION}"
        )


def _minor_release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
