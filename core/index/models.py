"""The copies of its models that an index carries, so that two models never mix in it."""

import shutil
from pathlib import Path

from ..default_models import with_defaults
from ..errors import ModelError
from ..files import replacing
from ..model_folder import model_files, model_identity
from .store import Store


def index_models(store: Store) -> dict[str, Path]:
    identities: dict[str, str] = store.setting("models", {})
    return {kind: store.folder / "models" / identity for kind, identity in identities.items()}


def settle_models(store: Store, named: dict[str, Path]) -> dict[str, Path]:
    """Give a new index its models. An older one keeps its own, and refuses others."""
    own = index_models(store)
    differing = [
        kind for kind in named if kind not in own or own[kind].name != model_identity(named[kind])
    ]
    if own and not differing:
        return own
    if own and store.count_assets():
        raise ModelError(
            f"{store.folder} was built with another {differing[0]} model; "
            "move it to this one with `lookalike migrate`, or use a new --index folder"
        )
    models = with_defaults(own | named)
    identities = {kind: copy_model(folder, store.folder) for kind, folder in models.items()}
    with store.sql:
        store.set_setting("models", identities)
        store.set_setting("cache", None)
    return index_models(store)


def copy_model(folder: Path, index: Path) -> str:
    identity = model_identity(folder)
    if not (index / "models" / identity).exists():
        with replacing(index / "models" / identity) as partial:
            partial.mkdir()
            for name in model_files(folder):
                shutil.copyfile(folder / name, partial / name)
    return identity
