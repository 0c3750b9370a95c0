"""The tags that users add to assets and remove from them.

They are the one thing that cannot be made again from the library, so they have a file of their own,
which no indexing run locks and no repair rewrites. It holds, by an asset's key, whether each tag
was added or removed, and where the asset was at the time.
"""

import json
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import LookalikeError, TagsError
from ..files import replacing, user_folder
from .folder import TAGS, is_snapshot
from .store import Store

# In characters. It is about what a tag of Blender's holds.
MAX_TAG_LENGTH = 63
# With a moved asset's provisional key, this names the setting that holds its lasting one.
RENAMED = "key after "
_FORMAT = 1
_RECORDS = "lookalike tags"
_PLACE = ("root", "path", "digest", "kind", "name")

# By key: {"tags": {tag: whether it was added}, "place": the values of `_PLACE`}.
Records = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class UserTags:
    """A tag in `removed` is hidden, whether it is Blender's, a publisher's or a suggestion."""

    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    def hides(self, tag: str) -> bool:
        return tag_identity(tag) in map(tag_identity, self.removed)

    def applied_to(self, tags: Iterable[str]) -> tuple[str, ...]:
        """`tags` with those that were added, and without those that were removed."""
        kept: dict[str, str] = {}
        for tag in (*tags, *self.added):
            if not self.hides(tag):
                kept.setdefault(tag_identity(tag), tag)
        return tuple(kept.values())


def tag_identity(tag: str) -> str:
    """Tags that differ only in case or spacing are the same."""
    return _trimmed(tag).casefold()


def user_tags(store: Store, keys: Iterable[str]) -> dict[str, UserTags]:
    """Every key is in the result, edited or not."""
    edited = all_user_tags(store)
    return {key: edited.get(key) or UserTags() for key in keys}


def all_user_tags(store: Store) -> dict[str, UserTags]:
    """Those of every asset that has any, by its key. A user's edits overrule a publisher's."""
    contents = {path: _read(path) for path in (store.folder / TAGS, _own_file(store))}

    def merge() -> dict[str, UserTags]:
        records = _merged(store, *(_parse(*item) for item in contents.items()))
        return {
            key: UserTags(
                [tag for tag, is_added in record["tags"].items() if is_added],
                [tag for tag, is_added in record["tags"].items() if not is_added],
            )
            for key, record in records.items()
        }

    with store.consistent():
        return store.remembered("user tags", contents, merge)


def edit_tags(
    store: Store, keys: str | list[str], add: Iterable[str] = (), remove: Iterable[str] = ()
) -> None:
    """Change some assets' tags at once. The store need only be open for reading."""
    from filelock import FileLock

    added, removed = _checked(add), _checked(remove)
    if both := [tag for tag in added if UserTags(removed=removed).hides(tag)]:
        raise LookalikeError(f"the tag '{both[0]}' cannot be both added and removed")
    changes = dict.fromkeys(added, True) | dict.fromkeys(removed, False)
    if not changes:
        return
    path = _own_file(store)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=10):
            with store.consistent():
                given = [keys] if isinstance(keys, str) else keys
                renamed = _renamed(store, given)
                lasting = [renamed.get(key, key) for key in given]
                edit = {key: {"tags": changes, "place": _place_of(store, key)} for key in lasting}
                records = _merged(store, _parse(path, _read(path)), edit)
            with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
                file.write(json.dumps({"format": _FORMAT, _RECORDS: records}, ensure_ascii=False))
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise TagsError(f"the tags cannot be saved in {path}", str(error)) from error


def spare_lost_keys(store: Store) -> None:
    """Let tagged assets have their keys again, if those were lost with a damaged database."""
    path = store.folder / TAGS
    store.sql.executemany(
        "INSERT INTO spare_keys SELECT :key, (SELECT id FROM libraries WHERE root = :root), :path, "
        ":digest, :kind, :name WHERE NOT EXISTS (SELECT 1 FROM assets WHERE key = :key) "
        "AND NOT EXISTS (SELECT 1 FROM spare_keys WHERE key = :key)",
        [
            dict(zip(_PLACE, record["place"], strict=True), key=key)
            for key, record in _merged(store, _parse(path, _read(path))).items()
        ],
    )


def _own_file(store: Store) -> Path:
    """Keys are unique, so one file serves all published indexes, wherever they are mounted."""
    is_shared = store.published or is_snapshot(store.folder)
    return (user_folder("data") if is_shared else store.folder) / TAGS


def _trimmed(tag: str) -> str:
    return " ".join(unicodedata.normalize("NFC", tag).split())


def _checked(tags: Iterable[str]) -> list[str]:
    checked = []
    for tag in [tags] if isinstance(tags, str) else tags:
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in tag.strip()):
            raise LookalikeError(f"the tag {tag!r} holds a control character or invalid UTF-8")
        if not 0 < len(_trimmed(tag)) <= MAX_TAG_LENGTH:
            raise LookalikeError(f"a tag must have 1 to {MAX_TAG_LENGTH} characters")
        checked.append(_trimmed(tag))
    return checked


def _place_of(store: Store, key: str) -> list[str]:
    row = store.sql.execute(
        f"SELECT {', '.join(_PLACE)} FROM assets JOIN files ON files.id = file "
        "JOIN libraries ON libraries.id = library WHERE key = ?",
        (key,),
    ).fetchone()
    if not row:
        raise LookalikeError("the asset is no longer in the index; search again")
    return list(row)


def _renamed(store: Store, keys: Iterable[str]) -> dict[str, str]:
    rows = store.sql.execute(
        "SELECT wanted.value, settings.value FROM json_each(?) AS wanted "
        "CROSS JOIN settings ON name = ? || wanted.value",
        (json.dumps(list(keys)), RENAMED),
    )
    return {former: store.parse(key) for former, key in rows}


def _merged(store: Store, *layers: Records) -> Records:
    """By the keys that the assets have now. Of two edits of one tag, the later counts."""
    merged: Records = {}
    for records in layers:
        renamed = _renamed(store, records)
        for former, record in records.items():
            key = renamed.get(former, former)
            earlier = merged[key]["tags"] if key in merged else {}
            edits = [*earlier.items(), *record["tags"].items()]
            latest = {tag_identity(tag): (tag, is_added) for tag, is_added in edits}
            merged[key] = {"tags": dict(latest.values()), "place": record["place"]}
    return merged


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise TagsError(
            f"{path} cannot be read: {error.strerror}", "check its permissions"
        ) from error


def _parse(path: Path, content: bytes | None) -> Records:
    if content is None:
        return {}
    try:
        saved = json.loads(content)
        records = saved[_RECORDS]
        if saved["format"] > _FORMAT:
            raise TagsError(f"{path} was made by a newer Lookalike", "upgrade to open it")
        if all(one["tags"].keys() and len(one["place"]) == len(_PLACE) for one in records.values()):
            return records
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise TagsError(
        f"{path} is damaged or was not written by Lookalike",
        "restore it from a backup or a published snapshot, or move it away and lose its tags",
    )
