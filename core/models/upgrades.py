"""Telling the models that an earlier release shipped, and that this one has replaced."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ..errors import ModelError
from ..files import SHIPPED, fingerprint
from .default_models import with_defaults
from .model_folder import NETWORK, read_manifest

# The fingerprint of each one's settings, and the SHA-256 of its network. A model's identity will
# not do: it includes the view network, whose bytes depend on the libraries that quantised it.
_RELEASED = {
    "shape": [
        # 0.1.0 and 0.2.0.
        ("1781fa72a257517a", "c6e2822bb56ed37e036473e103b441b50b75fcae594b2b632d09f81c70a399c9"),
        # 0.3.0 and 0.4.0.
        ("00e76e021aefad9f", "6dfb0881f20037f476ddc080e301fcc1ad49251665e21f50c0d1b63eb54a3b31"),
    ],
    # 0.1.0 to 0.3.0.
    "pose": [
        ("8281d6f3bc0d6f41", "8884737d0b09e6d4e1a7dd0e58b8d7d1035c7e7ca8233fc38cbdcae8ce43b9d1")
    ],
}


def outdated_kinds(models: dict[str, Path]) -> list[str]:
    """Which of an index's models have a successor. Nothing is downloaded or built."""
    return [
        kind
        for kind, folder in models.items()
        if kind in _RELEASED and (marks := _marks(folder)) in _RELEASED[kind]
        if marks != _marks(SHIPPED / kind)
    ]


def upgraded_models(models: dict[str, Path]) -> dict[str, Path]:
    """The successors of the outdated ones among `models`, and the models that come with those."""
    if not (outdated := outdated_kinds(models)):
        return {}
    kept = {kind: folder for kind, folder in models.items() if kind not in outdated}
    return {kind: folder for kind, folder in with_defaults(kept).items() if kind not in kept}


def _marks(folder: Path) -> tuple[str, str] | None:
    with suppress(ModelError, OSError):
        network = hashlib.sha256((folder / NETWORK).read_bytes()).hexdigest()
        return fingerprint(read_manifest(folder)), network
    return None
