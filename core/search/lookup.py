"""Looking terms and patterns up in an index's words, as its users' tags have changed them."""

import json
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np

from ..geometry.mesh import Array
from ..index import words
from ..index.store import Store
from ..index.tags import UserTags, all_user_tags

# Temporary tables: all words of an index older than format 3, and those of retagged assets.
_STAND_IN, _RETAGGED = "stand_in_words", "retagged_words"


class Lookup:
    """It holds for one state of the index and its tags. Each method gives assets' ids."""

    def __init__(self, store: Store, tags: dict[str, UserTags]) -> None:
        self._store = store
        self._table = "words" if store.format >= 3 else _fill_stand_in(store)
        self._retagged = _fill_retagged(store, tags)
        # A filter stays set for many searches, and a query is typed word by word.
        self._kept = lru_cache(16)(self._select)

    @staticmethod
    def of(store: Store) -> "Lookup":
        """Call it within `Store.consistent`."""
        tags = all_user_tags(store)
        return store.remembered("lookup", tags, lambda: Lookup(store, tags))

    def having(self, terms: Iterable[str]) -> Array:
        """The assets with any of the terms."""
        # Terms hold no quotes, so within quotes they are never syntax.
        query = " OR ".join(f'"{term}"' for term in sorted(terms))
        return self._kept(self._matching, query)

    def fitting(self, pattern: str) -> Array:
        """The assets whose name, tag or a word of those fits a folded pattern with `*` in it."""
        return self._kept(self._fitting, re.sub(r"[?[]", r"[\g<0>]", pattern))

    def _select(self, find: Callable[..., Array], *wanted: object) -> Array:
        ids = find(self._table, *wanted)
        if not len(self._retagged):
            return ids
        return np.append(ids[~np.isin(ids, self._retagged)], find(_RETAGGED, *wanted))

    def _matching(self, table: str, query: str) -> Array:
        return self._ids(f"{table} WHERE {table} MATCH ?", query)

    def _fitting(self, table: str, pattern: str) -> Array:
        # FTS5 keeps the columns in a plain table, which is far quicker to go through.
        rows, loosely = f"{table}_content WHERE c1 GLOB ?", f"* {pattern} *"
        if "*" not in pattern.strip("*"):
            return self._ids(rows, loosely)
        # A star in the middle must not reach from one word into the next.
        found = self._store.sql.execute(f"SELECT rowid, c1 FROM {rows}", (loosely,))
        ids = [id for id, text in found if any(fnmatchcase(one, pattern) for one in text.split())]
        return np.array(ids, np.int64)

    def _ids(self, rows: str, *values: object) -> Array:
        """Fetching the ids as one string is many times faster than as a row each."""
        query = f"SELECT group_concat(id, ' ') FROM (SELECT rowid AS id FROM {rows})"
        (text,) = self._store.sql.execute(query, values).fetchone()
        return np.fromstring(text or "", np.int64, sep=" ")


def _fill_stand_in(store: Store) -> str:
    """An older release may still be writing the index, so the table catches up."""
    _make_table(store, _STAND_IN)
    rows = f"{_STAND_IN}_content"
    (last,) = store.sql.execute(f"SELECT coalesce(max(id), 0) FROM {rows}").fetchone()
    store.sql.execute(
        f"DELETE FROM {_STAND_IN} WHERE rowid IN "
        f"(SELECT id FROM {rows} EXCEPT SELECT id FROM main.assets)"
    )
    words.save_words(store.sql, "assets.id > ?", last, table=_STAND_IN)
    return _STAND_IN


def _fill_retagged(store: Store, tags: dict[str, UserTags]) -> Array:
    """Write the rows that have changed since the last time, and return the ids of all."""
    _make_table(store, _RETAGGED)
    query = (
        "SELECT assets.id, key, path FROM assets JOIN files ON files.id = file "
        "WHERE key IN (SELECT value FROM json_each(?))"
    )
    found = store.sql.execute(query, (json.dumps(list(tags)),)) if tags else []
    now = {id: (tags[key], path) for id, key, path in found}
    before = store.notes.get(_RETAGGED, {})
    gone = [(id,) for id in before.keys() - now.keys()]
    store.sql.executemany(f"DELETE FROM {_RETAGGED} WHERE rowid = ?", gone)
    rows = store.sql.execute(
        f"{words.SOURCES} WHERE assets.id IN (SELECT value FROM json_each(?))",
        (json.dumps([id for id in now if now[id] != before.get(id)]),),
    )
    sources = [(id, *facts, now[id][0].applied_to(store.parse(own))) for id, *facts, own in rows]
    words.write_rows(store.sql, _RETAGGED, sources)
    store.notes[_RETAGGED] = now
    return np.array(list(now), np.int64)


def _make_table(store: Store, name: str) -> None:
    store.sql.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{name} USING {words.COLUMNS}")
