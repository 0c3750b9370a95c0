"""Whether a checkpoint belongs to the run that is asked for. It needs no torch."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import LookalikeError
from ..files import fingerprint
from ..outputs import CHECKPOINT
from .cached import Cached
from .train_settings import TrainSettings

Identity = dict[str, Any]

# A run may go on with other values of these.
_FREE = {"epochs", "accumulate", "processes"}


def run_identity(settings: TrainSettings, root: Path, files: Iterable[Path]) -> Identity:
    """What makes a run the same one. Where its data and its cache lie does not."""
    values = asdict(settings)
    values = values.pop("head") | values.pop("views") | values
    data = fingerprint([(path.relative_to(root).as_posix(), _digest(path)) for path in files])
    identity = {name: value for name, value in values.items() if name not in _FREE}
    # As it will be read back: tuples become lists.
    return dict(json.loads(json.dumps(identity | {"data": data})))


def content_of(asset: Cached) -> list[str]:
    """Digests of the buffers, libraries and other files that its own file needs."""
    return sorted(_digest(path) for path in asset.sources() if path != Path(asset.path))


def read_notes(folder: Path) -> dict[str, Any]:
    """What the folder's checkpoint says of its run, or nothing if there is none."""
    from safetensors import SafetensorError, safe_open

    path = folder / CHECKPOINT
    if not (path.exists() and path.stat().st_size):
        return {}
    try:
        with safe_open(path, "numpy") as file:
            return dict(json.loads(file.metadata()["notes"]))
    except SafetensorError as error:
        raise _refusal(folder, f"is damaged ({error})") from error


def check_resumable(folder: Path, identity: Identity, epochs: int) -> None:
    """Raises unless a run can start in `folder`, or go on there, without losing any work."""
    if not (notes := read_notes(folder)):
        return
    if not isinstance(earlier := notes["run"], dict):
        raise _refusal(folder, "is from an earlier release")
    changes = [
        "other shapes"
        if name in {"data", "shapes"}
        else f"{name.replace('_', ' ')} {earlier.get(name)}, not {value}"
        for name, value in identity.items()
        if earlier.get(name) != value
    ]
    if changes:
        raise _refusal(folder, f"is of a run with {'; '.join(dict.fromkeys(changes))}")
    begun = len(notes["history"])
    if notes["losses"]:  # These are of an epoch that is not finished.
        begun += 1
    if begun > epochs:
        raise past_its_end(folder, begun, epochs)


def past_its_end(folder: Path, begun: int, epochs: int) -> LookalikeError:
    return _refusal(folder, f"has reached epoch {begun}, and --epochs is only {epochs}")


def _refusal(folder: Path, reason: str) -> LookalikeError:
    return LookalikeError(
        f"{folder / CHECKPOINT} {reason}. Choose a new folder, or delete that file to start again"
    )


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        # Rendering will name the file and leave it out.
        return ""
