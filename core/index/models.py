"""The copies of its models that an index carries, so that two models never mix in it."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..descriptors.table import rows_of
from ..errors import ModelError
from ..files import replacing
from ..models.default_models import with_defaults
from ..models.model_folder import model_files, model_identity
from ..stamps import stamp_of
from .store import Store


def index_models(store: Store) -> dict[str, Path]:
    identities: dict[str, str] = store.setting("models", {})
    return {kind: store.models_home / "models" / identity for kind, identity in identities.items()}


def sound_models(store: Store, kinds: Iterable[str] | None = None) -> dict[str, Path]:
    """The models, checked: a damaged network can still load, and then give wrong descriptors."""
    models = index_models(store)
    models = {kind: models[kind] for kind in (models if kinds is None else kinds)}
    for kind in models:
        if not is_whole(models[kind]):
            raise ModelError(
                f"the {kind} model in {models[kind]} is missing or damaged; {store.remedy}"
            )
    return models


def is_whole(folder: Path) -> bool:
    """Whether a model's folder still holds the content that it is named after."""
    with suppress(ModelError, OSError):
        stamps = tuple(stamp_of(folder / name) for name in model_files(folder))
        return _identity_at(folder, stamps) == folder.name
    return False


def check_named_models(store: Store, named: dict[str, Path]) -> bool:
    """True if the index keeps its models. One that holds assets refuses others."""
    own = index_models(store)
    differing = [
        kind for kind in named if kind not in own or own[kind].name != model_identity(named[kind])
    ]
    if own and differing and store.count_assets():
        raise ModelError(
            f"{store.folder} was built with another {differing[0]} model; "
            "move it to this one with `lookalike migrate`, or use a new --index folder"
        )
    return bool(own) and not differing


def settle_models(store: Store, named: dict[str, Path]) -> dict[str, Path]:
    """Give a new index its models."""
    if not check_named_models(store, named):
        models = with_defaults(index_models(store) | named)
        identities = {kind: copy_model(folder, store.folder) for kind, folder in models.items()}
        with store.sql:
            store.set_setting("models", identities)
            store.set_setting("cache", None)
    return sound_models(store)


def staged_name(kind: str, model: Path) -> str:
    """The name of the descriptors that a copied model makes, until the index switches to it."""
    return f"{kind}@{model.name}"


def switch_models(store: Store, identities: dict[str, str], unwanted: list[str]) -> None:
    """Put the staged descriptors of these models in place of the old ones, all at once.

    The `unwanted` descriptors go, with their models.
    """
    with store.sql:
        for kind, identity in identities.items():
            staged = staged_name(kind, Path(identity))
            for names in zip(rows_of(kind), rows_of(staged), strict=True):
                store.sql.execute("DELETE FROM descriptors WHERE kind = ?", names[:1])
                store.sql.execute("UPDATE descriptors SET kind = ? WHERE kind = ?", names)
        store.sql.execute("DELETE FROM descriptors WHERE kind LIKE '%@%'")
        models = store.setting("models") | identities
        for kind in unwanted:
            store.sql.execute("DELETE FROM descriptors WHERE kind IN (?, ?, ?)", rows_of(kind))
            del models[kind]
        store.set_setting("models", models)
        store.set_setting("cache", None)


def copy_model(folder: Path, index: Path) -> str:
    """Put a model into an index, or mend the copy that is there."""
    copy = index / "models" / model_identity(folder)
    if not is_whole(copy):
        for name in model_files(folder):
            with replacing(copy / name) as partial:
                shutil.copyfile(folder / name, partial)
    return copy.name


@lru_cache(32)
def _identity_at(folder: Path, stamps: tuple[str, ...]) -> str:
    return model_identity(folder)
