"""A model on disk: `model.json`, with its descriptor and settings, beside its networks."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..descriptors.table import DESCRIPTORS
from ..errors import ModelError
from ..pictures.loops import ViewSettings

FORMAT = 1
MANIFEST = "model.json"
NETWORK = "network.onnx"
TRUNK = "trunk.onnx"


def read_manifest(folder: Path) -> dict[str, Any]:
    """The model's settings. "descriptor" names its descriptor, to which the rest belongs."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
        if not is_newer and manifest["descriptor"] not in DESCRIPTORS:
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
    names = [MANIFEST, *DESCRIPTORS[read_manifest(folder)["descriptor"]].networks]
    for name in names:
        if not (folder / name).is_file():
            raise ModelError(f"{folder} is not a whole model: it has no {name}")
    return names


def view_settings(folder: Path) -> ViewSettings:
    try:
        return ViewSettings(**read_manifest(folder)["views"])
    except (KeyError, TypeError) as error:
        raise ModelError(f"{folder} holds no valid view settings: {error}") from error


def model_identity(folder: Path) -> str:
    """Equal for two folders exactly when their settings and networks are."""
    digest = hashlib.sha256(json.dumps(read_manifest(folder), sort_keys=True).encode())
    for name in model_files(folder)[1:]:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()[:16]
