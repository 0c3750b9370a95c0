"""A model on disk: `model.json` (kind and settings) beside `network.onnx`.

A view model also has `trunk.onnx`, the view network whose features `network.onnx` takes.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..errors import ModelError
from .runtime import import_onnxruntime, network_source

FORMAT = 1
KINDS = ("shape", "pose")
MANIFEST = "model.json"
NETWORK = "network.onnx"
TRUNK = "trunk.onnx"
_GPU = "CUDAExecutionProvider"


def read_manifest(folder: Path) -> dict[str, Any]:
    """The model's settings. "descriptor" is "shape" or "pose"; the rest belongs to that kind."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
        if not is_newer and manifest["descriptor"] not in KINDS:
            raise ValueError(f"unknown descriptor {manifest['descriptor']!r}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder} is not a model folder: {MANIFEST}: {error}") from error
    if is_newer:
        raise ModelError(f"{folder} holds a model from a newer Lookalike; upgrade to use it")
    return manifest


def write_manifest(folder: Path, settings: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format": FORMAT, **settings}, indent=2)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def model_files(folder: Path) -> list[str]:
    """The names of the files that make up the model, manifest first."""
    is_view_model = read_manifest(folder)["descriptor"] == "shape"
    names = [MANIFEST, NETWORK, TRUNK] if is_view_model else [MANIFEST, NETWORK]
    for name in names:
        if not (folder / name).is_file():
            raise ModelError(f"{folder} is not a whole model: it has no {name}")
    return names


def model_identity(folder: Path) -> str:
    """Equal for two folders exactly when their settings and networks are."""
    digest = hashlib.sha256(json.dumps(read_manifest(folder), sort_keys=True).encode())
    for name in model_files(folder)[1:]:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()[:16]


def open_network(folder: Path, threads: int = 1, name: str = NETWORK) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning threads would take the cores from the renderer between two assets.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    providers = ["CPUExecutionProvider"]
    try:
        if name == TRUNK and _GPU in onnxruntime.get_available_providers():
            from .float_network import dequantised

            # Before 1.21, CUDA's libraries must already be on the search path.
            if hasattr(onnxruntime, "preload_dlls"):
                onnxruntime.preload_dlls()
            session = onnxruntime.InferenceSession(
                dequantised(folder / name), options, [_GPU, *providers]
            )
            # Without a usable GPU it falls back to the CPU, where int8 is much faster.
            if _GPU in session.get_providers():
                return session
        return onnxruntime.InferenceSession(network_source(folder / name), options, providers)
    except Exception as error:  # ONNX Runtime's exceptions share no other base.
        raise ModelError(f"{folder / name} cannot be loaded: {error}") from error
