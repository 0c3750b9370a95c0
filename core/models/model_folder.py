"""A model on disk: `model.json`, with its descriptor and settings, beside its networks."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..descriptors.table import DESCRIPTORS
from ..errors import ModelError
from ..pictures.loops import UprightViews, ViewSettings

FORMAT = 1
MANIFEST = "model.json"
NETWORK = "network.onnx"
TRUNK = "trunk.onnx"
LOOK_TABLES = "look.npz"

T = TypeVar("T")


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
    return _settings(folder, ViewSettings)


def upright_views(folder: Path) -> UprightViews:
    return _settings(folder, UprightViews)


def _settings(folder: Path, kind: Callable[..., T]) -> T:
    try:
        return kind(**read_manifest(folder)["views"])
    except (KeyError, TypeError) as error:
        raise ModelError(f"{folder} holds no valid view settings: {error}") from error


def joined_by(folder: Path) -> list[str]:
    """The descriptors that are to be merged with this model's."""
    return list(read_manifest(folder).get("joined_by", []))


def finds_up(folder: Path) -> bool:
    return bool(read_manifest(folder).get("finds_up"))


def known_classes(folder: Path) -> list[str]:
    """The classes that the model votes on, if it was trained on classes."""
    return list(read_manifest(folder).get("classes", []))


def model_identity(folder: Path) -> str:
    """Equal for two folders exactly when their settings and networks are."""
    digest = hashlib.sha256(json.dumps(read_manifest(folder), sort_keys=True).encode())
    for name in model_files(folder)[1:]:
        with (folder / name).open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:16]
