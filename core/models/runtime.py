"""Getting at ONNX Runtime, which a Blender's other extensions may have replaced."""

import re
import sys
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import ModelError
from .gpu import gpu_session
from .model_folder import NETWORK, TRUNK

# blender.exe up to 5.0 brings this C++ runtime, and these are the last releases that run on it.
_OLD_CPP_RUNTIME = (14, 29)
WINDOWS_VERSIONS = {"onnxruntime": "1.20.1", "sentencepiece": "0.2.0"}


def import_onnxruntime() -> ModuleType:
    refuse_if_too_new("onnxruntime")
    try:
        import onnxruntime
    except (ImportError, OSError) as error:
        raise ModelError(
            f"onnxruntime cannot be loaded ({error}). Install Lookalike again; in Blender, also "
            "disable any other extension that brings onnxruntime, and restart"
        ) from error
    module: ModuleType = onnxruntime
    return module


def open_network(folder: Path, threads: int = 1, name: str = NETWORK) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning threads would take the cores from the renderer between two assets.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    try:
        path = folder / name
        on_cpu = onnxruntime.InferenceSession(
            network_source(path), options, ["CPUExecutionProvider"]
        )
        on_gpu = gpu_session(onnxruntime, path, options, on_cpu) if name == TRUNK else None
        return on_gpu or on_cpu
    except Exception as error:  # ONNX Runtime's exceptions share no other base.
        raise ModelError(f"{folder / name} cannot be loaded: {error}") from error


def network_source(path: Path) -> str | bytes:
    """What to give a session. It takes only names that are valid Unicode, and paths may not be."""
    return str(path) if str(path).isascii() else path.read_bytes()


def refuse_if_too_new(package: str) -> None:
    """This must come before the import, which may crash the process instead of raising."""
    if sys.platform == "win32" and package not in sys.modules:
        from ..windows import cpp_runtime_version

        _refuse_on(cpp_runtime_version(), package)


def _refuse_on(cpp_runtime: tuple[int, int] | None, package: str) -> None:
    try:
        version = metadata.version(package)
    except metadata.PackageNotFoundError:
        return
    last = WINDOWS_VERSIONS[package]
    if _release(version) > _release(last) and cpp_runtime and cpp_runtime <= _OLD_CPP_RUNTIME:
        raise ModelError(
            f"{package} {version} cannot run on this program's C++ runtime, which needs "
            f"{last}. If another extension brought {version}, disable it and restart "
            f"Blender; outside Blender, install {package}=={last}"
        )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
