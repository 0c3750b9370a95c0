"""What an index holds."""

import json
import os
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import ModelError
from ..models.model_folder import read_manifest
from ..models.upgrades import outdated_kinds
from .libraries import list_libraries
from .models import index_models
from .store import Store


@dataclass(frozen=True)
class Failure:
    path: Path
    reason: str


@dataclass(frozen=True)
class LibrarySummary:
    root: Path
    reachable: bool
    files: int
    assets: int
    catalogs: list[str]
    exclude: list[str]
    split: list[str]
    leave_out: list[str]
    keep: list[str]
    units: dict[str, str]


@dataclass(frozen=True)
class Upgrade:
    """This release has newer `models` for these descriptors, and `command` moves to them.

    A published index has no command: only its publisher can upgrade it.
    """

    models: list[str]
    command: str | None


@dataclass(frozen=True)
class Summary:
    """`models` gives each descriptor's model: its "id" and its settings."""

    index: Path
    format: int
    published: bool
    assets: int
    models: dict[str, dict[str, Any]]
    libraries: list[LibrarySummary]
    failed: list[Failure]
    upgrade: Upgrade | None = None

    def as_json(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self), default=str)))


def summarise(store: Store) -> Summary:
    with store.consistent():
        libraries = list_libraries(store)
        files = dict(store.sql.execute("SELECT library, count(*) FROM files GROUP BY library"))
        assets = dict(
            store.sql.execute(
                "SELECT library, count(*) FROM assets JOIN files ON files.id = file GROUP BY 1"
            )
        )
        failures = store.sql.execute(
            "SELECT library, path, failure FROM files WHERE failure != '' ORDER BY library, path"
        ).fetchall()
        models = index_models(store)
    roots = {library.id: library.root for library in libraries}
    return Summary(
        index=store.published or store.folder,
        format=store.format,
        published=store.published is not None,
        assets=sum(assets.values()),
        models={kind: _describe_model(store, folder) for kind, folder in models.items()},
        libraries=[
            LibrarySummary(
                root=library.root,
                reachable=os.path.isdir(library.root),
                files=files.get(library.id, 0),
                assets=assets.get(library.id, 0),
                catalogs=sorted(set(library.state.catalogs.values())),
                exclude=library.state.exclude,
                split=library.state.split,
                leave_out=library.state.leave_out,
                keep=library.state.keep,
                units=library.state.units,
            )
            for library in libraries
        ],
        failed=[Failure(roots[library] / path, reason) for library, path, reason in failures],
        upgrade=_upgrade(store, models),
    )


def _upgrade(store: Store, models: dict[str, Path]) -> Upgrade | None:
    if not (kinds := outdated_kinds(models)):
        return None
    if store.published:
        return Upgrade(kinds, None)
    folder = f'"{store.folder}"' if os.name == "nt" else shlex.quote(str(store.folder))
    return Upgrade(kinds, f"lookalike migrate --upgrade --index {folder}")


def _describe_model(store: Store, folder: Path) -> dict[str, Any]:
    try:
        return {"id": folder.name} | read_manifest(folder)
    except ModelError as error:
        raise ModelError(f"{error}; {store.remedy}") from error
