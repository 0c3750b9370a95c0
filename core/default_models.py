"""The models that a new index gets unless others are named."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from .errors import ModelError
from .files import SHIPPED, replacing, user_folder
from .model_folder import KINDS, TRUNK, model_files, read_manifest
from .pretrained import bind_weights, compact, fetch_weights

# The shipped view network, as a graph without the pretrained weights.
EMPTY_TRUNK = "empty-trunk.onnx"


def named_models(folders: Iterable[Path | str]) -> dict[str, Path]:
    """Model folders by the kind of descriptor that each makes."""
    models: dict[str, Path] = {}
    for folder in (Path(name).resolve() for name in folders):
        model_files(folder)
        kind = read_manifest(folder)["descriptor"]
        if models.setdefault(kind, folder) != folder:
            raise ModelError(f"{models[kind]} and {folder} are both {kind} models; name only one")
    return models


def with_defaults(models: dict[str, Path], kinds: Iterable[str] = KINDS) -> dict[str, Path]:
    return {kind: models.get(kind) or default_model(kind) for kind in kinds}


def default_model(kind: str) -> Path:
    """The shipped model's folder. The first call for "shape" may download its view network."""
    shipped = SHIPPED / kind
    if not (shipped / EMPTY_TRUNK).exists():
        return shipped
    content = b"".join(file.read_bytes() for file in sorted(shipped.iterdir()))
    folder = user_folder("cache") / "models" / hashlib.sha256(content).hexdigest()[:16]
    if not folder.exists():
        weights = fetch_weights(read_manifest(shipped)["trunk"])
        try:
            with replacing(folder) as partial:
                shutil.copytree(shipped, partial, copy_function=shutil.copyfile)
                partial.chmod(0o755)
                bind_weights(shipped / EMPTY_TRUNK, weights, partial / EMPTY_TRUNK)
                compact(partial / EMPTY_TRUNK, partial / TRUNK)
                (partial / EMPTY_TRUNK).unlink()
        except OSError:
            # Another process may have finished first.
            if not folder.exists():
                raise
    return folder
