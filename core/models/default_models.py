"""The models that a new index gets unless others are named."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ..descriptors.table import DESCRIPTORS
from ..errors import ModelError
from ..files import SHIPPED, replacing, user_folder
from .downloads import LOG, fetch_weights
from .model_folder import (
    MANIFEST,
    TRUNK,
    joined_by,
    model_files,
    model_identity,
    read_manifest,
    write_manifest,
)
from .pretrained import bind_weights, compact
from .runtime import open_network

# A shipped network, as a graph without the pretrained weights.
EMPTY_TRUNK = "empty-trunk.onnx"
# In a built model's folder: the identity that it had when it was built.
_IDENTITY = "identity.txt"
_DISK_BLOCK = 4096


def named_models(folders: Iterable[Path | str]) -> dict[str, Path]:
    """Model folders by the kind of descriptor that each makes."""
    models: dict[str, Path] = {}
    for folder in (Path(name).resolve() for name in folders):
        model_files(folder)
        kind = read_manifest(folder)["descriptor"]
        if models.setdefault(kind, folder) != folder:
            raise ModelError(f"{models[kind]} and {folder} are both {kind} models; name only one")
    check_joins(models)
    return models


def check_joins(models: dict[str, Path]) -> None:
    for kind, folder in models.items():
        host = models.get(DESCRIPTORS[kind].joins)
        if host and kind not in joined_by(host):
            raise ModelError(f"{host} works alone, so {folder} would not be used")


def with_defaults(models: dict[str, Path], kinds: Iterable[str] = DESCRIPTORS) -> dict[str, Path]:
    """A model of each kind. Those that join another come only if its model asks for them."""
    own = [kind for kind in kinds if not DESCRIPTORS[kind].joins]
    chosen = {kind: models.get(kind) or default_model(kind) for kind in own}
    joining = [kind for folder in chosen.values() for kind in joined_by(folder)]
    return chosen | {kind: models.get(kind) or default_model(kind) for kind in joining}


def built_models() -> list[Path]:
    """The shipped models that this user has had built, by this release or an earlier one."""
    return sorted(one.parent for one in user_folder("cache").glob(f"models/*/{MANIFEST}"))


def default_model(kind: str) -> Path:
    """The shipped model's folder. The first call may download its view network.

    A built model that has been damaged since is built again.
    """
    shipped = SHIPPED / kind
    if not shipped.exists() and not DESCRIPTORS[kind].networks:
        folder = user_folder("cache") / "models" / kind
        if not (folder / MANIFEST).exists():
            write_manifest(folder, {"descriptor": kind})
        return folder
    if not (shipped / EMPTY_TRUNK).exists():
        return shipped
    return built_once(shipped, _is_intact, _build)


def cache_folder(shipped: Path) -> Path:
    """Where the model that is built from `shipped` goes."""
    content = b"".join(file.read_bytes() for file in sorted(shipped.iterdir()))
    return user_folder("cache") / "models" / hashlib.sha256(content).hexdigest()[:16]


def built_once(
    shipped: Path, is_intact: Callable[[Path, Path], bool], build: Callable[[Path], None]
) -> Path:
    """The cache's folder for `shipped`. `build` fills in a copy of that, unless one is intact."""
    folder = cache_folder(shipped)
    if is_intact(folder, shipped):
        return folder
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        # Another process may have built it while this one waited.
        if not is_intact(folder, shipped):
            with replacing(folder) as partial:
                shutil.copytree(shipped, partial, copy_function=shutil.copyfile)
                partial.chmod(0o755)
                build(partial)
                if folder.exists():
                    shutil.rmtree(folder)
    return folder


def fill_trunk(folder: Path, name: str, weights: Path) -> None:
    """Replace the folder's empty graph by the network that runs."""
    LOG.info(f"Preparing {name}. This is done once, and can take a minute.")
    bind_weights(folder / EMPTY_TRUNK, weights, folder / EMPTY_TRUNK)
    compact(folder / EMPTY_TRUNK, name, folder / TRUNK)
    (folder / EMPTY_TRUNK).unlink()


def _build(folder: Path) -> None:
    trunk = read_manifest(folder)["trunk"]
    fill_trunk(folder, trunk, fetch_weights(trunk))
    _record_identity(folder)


def _is_intact(folder: Path, shipped: Path) -> bool:
    try:
        if (folder / _IDENTITY).exists():
            return (folder / _IDENTITY).read_bytes() == model_identity(folder).encode()
        if not _looks_intact(folder, shipped):
            return False
    except (ModelError, OSError):
        return False
    # The cache may be read-only.
    with suppress(OSError):
        _record_identity(folder)
    return True


def _looks_intact(folder: Path, shipped: Path) -> bool:
    """For a model from 0.1.0, which recorded no identity.

    It is worth keeping: newer libraries may build other bytes than those that indexes hold.
    """
    copied = [name for name in model_files(folder) if name != TRUNK]
    if any((folder / name).read_bytes() != (shipped / name).read_bytes() for name in copied):
        return False
    # A cut file does not load, but one with a lost block of weights does.
    open_network(folder, name=TRUNK)
    return bytes(_DISK_BLOCK) not in (folder / TRUNK).read_bytes()


def _record_identity(folder: Path) -> None:
    with replacing(folder / _IDENTITY) as partial:
        partial.write_text(model_identity(folder), encoding="ascii")
