"""The full-text table that finds assets by their words.

A row's `terms` are split and folded here, and FTS5 only looks them up. Their first character says
where they come from. `spelled` is the name, the tags and their words, for wildcards.
"""

import json
import sqlite3
from collections.abc import Iterable
from functools import lru_cache

from ..assets import display_name
from .spelling import findable_words, fold, split_words

# To this tokenizer, all that is not ASCII is part of a word, as the marks of the terms are.
COLUMNS = "fts5(terms,spelled UNINDEXED,tokenize=ascii,detail=none,columnsize=0)"
SOURCES = (
    "SELECT assets.id, name, path, catalog_id, description, tags "
    "FROM assets JOIN files ON files.id = file"
)


def context_term(word: str) -> str:
    """For a word of the folders, the file's name or the description."""
    return f"§{word}"


def whole_name_term(name: str) -> str:
    """Only numbers are kept apart, so that "oldcar" is "OldCar", and "1_12" is not "11_2"."""
    return "«" + "".join(f"·{word}" if word.isdigit() else word for word in split_words(name))


def catalog_term(catalog_id: str) -> str:
    """It is the id that is stored, because a catalog can be renamed without its assets."""
    return "¶" + "".join(filter(str.isalnum, catalog_id))


def save_words(sql: sqlite3.Connection, where: str, *values: object, table: str = "words") -> None:
    """Write the rows of the assets for which `where` holds. The caller commits."""
    rows = sql.execute(f"{SOURCES} WHERE {where} ORDER BY 1", values)
    write_rows(sql, table, ((*facts, json.loads(tags)) for *facts, tags in rows))


def write_rows(sql: sqlite3.Connection, table: str, sources: Iterable[tuple]) -> None:
    """`sources` are rows of `SOURCES`, with their tags as lists."""
    sql.executemany(
        f"REPLACE INTO {table} (rowid, terms, spelled) VALUES (?, ?, ?)",
        ((id, *_row(*facts)) for id, *facts in sources),
    )


def are_words_sound(sql: sqlite3.Connection) -> bool:
    """FTS5's own check needs to write, so the terms in its index are counted instead."""
    sql.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, words, row)")
    (indexed,) = sql.execute("SELECT total(doc) FROM temp.terms").fetchone()
    lengths = [len(terms.split()) for (terms,) in sql.execute("SELECT terms FROM words")]
    (assets,) = sql.execute("SELECT count(*) FROM assets").fetchone()
    return (indexed, assets) == (sum(lengths), len(lengths))


def _row(name: str, path: str, catalog_id: str, about: str, tags: list[str]) -> tuple[str, str]:
    title = display_name(name, path)
    labels = " ".join([title, *tags])
    own = findable_words(labels)
    # Of a file that holds named assets, the name counts as one more folder.
    place = path.rpartition("." if name else "/")[0]
    terms = [*own, *_context(place), *_context(about), whole_name_term(title)]
    if catalog_id:
        terms.append(catalog_term(catalog_id))
    spelled = dict.fromkeys([*fold(labels).split(), *own])
    return " ".join(dict.fromkeys(terms)), f" {' '.join(spelled)} "


@lru_cache(256)
def _context(text: str) -> list[str]:
    return [context_term(word) for word in findable_words(text)]
