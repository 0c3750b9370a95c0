"""The tables of each released index format, and the way from one to the next."""

import sqlite3
from collections.abc import Iterator

from ..files import fingerprint
from . import words

# A new index takes every step, so that it is the same as one that was migrated.
_TO_FORMAT_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE libraries (id INTEGER PRIMARY KEY, root TEXT NOT NULL UNIQUE, state TEXT NOT NULL);
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    library INTEGER NOT NULL REFERENCES libraries ON DELETE CASCADE,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL,
    dependencies TEXT NOT NULL,
    failure TEXT NOT NULL,
    reader TEXT NOT NULL,
    split INTEGER NOT NULL,
    UNIQUE (library, path)
);
CREATE INDEX files_by_digest ON files (digest);
CREATE INDEX failed_files ON files (library, path) WHERE failure != '';
CREATE TABLE assets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    catalog_id TEXT NOT NULL,
    triangles INTEGER NOT NULL,
    size_x REAL NOT NULL,
    size_y REAL NOT NULL,
    size_z REAL NOT NULL,
    unit REAL NOT NULL,
    y_up INTEGER NOT NULL,
    members TEXT NOT NULL
);
CREATE INDEX assets_by_file ON assets (file);
CREATE TABLE descriptors (
    asset INTEGER NOT NULL REFERENCES assets ON DELETE CASCADE,
    kind TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (asset, kind)
);
CREATE TABLE thumbnails (
    asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE,
    image BLOB NOT NULL
);
-- The assets that have gone since the search cache was written.
CREATE TABLE removed (asset INTEGER NOT NULL);
CREATE TRIGGER note_removal AFTER DELETE ON assets BEGIN INSERT INTO removed VALUES (old.id); END;
"""
_FIRST_KEY = """(
    SELECT first_key(root, path, assets.kind, assets.name) FROM main.files
    JOIN libraries ON libraries.id = library WHERE files.id = assets.file
)"""
_TO_FORMAT_2 = f"""
-- The revision of its format's reader that read the file.
ALTER TABLE files ADD COLUMN revision INTEGER NOT NULL DEFAULT 1;
-- The identity of its library's rules for leaving objects out, at that time.
ALTER TABLE files ADD COLUMN rules TEXT NOT NULL DEFAULT '';
ALTER TABLE assets ADD COLUMN key TEXT NOT NULL DEFAULT '';
UPDATE assets SET key = {_FIRST_KEY};
ALTER TABLE assets ADD COLUMN left_out TEXT NOT NULL DEFAULT '[]';
ALTER TABLE thumbnails ADD COLUMN checksum INTEGER;
-- The keys of assets that have gone, for when they come back or turn up elsewhere.
CREATE TABLE spare_keys (
    key TEXT NOT NULL,
    library INTEGER REFERENCES libraries ON DELETE SET NULL,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL
);
CREATE INDEX assets_by_key ON assets (key);
CREATE INDEX spare_keys_by_key ON spare_keys (key);
CREATE INDEX spare_keys_by_path ON spare_keys (library, path, name);
CREATE INDEX spare_keys_by_digest ON spare_keys (digest, name);
-- The assets whose keys may yet change.
CREATE TABLE unsettled (asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE);
CREATE TRIGGER keep_keys BEFORE DELETE ON files BEGIN
    INSERT INTO spare_keys SELECT key, (SELECT id FROM libraries WHERE id = old.library), old.path,
        old.digest, kind, name FROM assets WHERE file = old.id;
END;
"""
# These are terse, because the text of all definitions only just fits the database's first page.
# Beyond that it moves to the end of the file, and a file that is cut short could not be repaired.
_TO_FORMAT_3 = f"""
ALTER TABLE assets ADD COLUMN tags DEFAULT '[]';
ALTER TABLE assets ADD COLUMN description DEFAULT '';
-- Revision 3 adds only those two. Only marked assets have them, and these all have a catalog id.
UPDATE files SET revision = 3 WHERE revision = 2 AND path LIKE '%.blend'
    AND id NOT IN (SELECT file FROM assets WHERE catalog_id != '');
CREATE VIRTUAL TABLE words USING {words.COLUMNS};
DROP TRIGGER note_removal;
CREATE TRIGGER gone AFTER DELETE ON assets BEGIN
INSERT INTO removed VALUES (old.id); DELETE FROM words WHERE rowid = old.id; END;
"""
_STEPS = [_TO_FORMAT_1, _TO_FORMAT_2, _TO_FORMAT_3]
FORMAT = len(_STEPS)

_UNTAGGED = "'[]' AS tags, '' AS description"
# These hide an older format's tables, so that all code that reads sees the newest, but for its
# `words`. Nothing is written.
_VIEWS = {
    1: {
        "files": "*, 1 AS revision, '' AS rules FROM main.files",
        "assets": f"*, {_FIRST_KEY} AS key, '[]' AS left_out, {_UNTAGGED} FROM main.assets",
        "thumbnails": "*, NULL AS checksum FROM main.thumbnails",
    },
    2: {"assets": f"*, {_UNTAGGED} FROM main.assets"},
}


def format_of(sql: sqlite3.Connection) -> int:
    """0 for an empty database."""
    return int(sql.execute("PRAGMA user_version").fetchone()[0])


def upgrade(sql: sqlite3.Connection, to: int = FORMAT) -> None:
    """Take the steps that are left in one transaction, which the caller commits."""
    _define_first_key(sql)
    sql.execute("BEGIN IMMEDIATE")
    for step in _STEPS[format_of(sql) : to]:
        for statement in _statements(step):
            sql.execute(statement)
        if step == _TO_FORMAT_3:
            words.save_words(sql, "1")
    sql.execute(f"PRAGMA user_version = {to}")


def present_as_newest(sql: sqlite3.Connection, format: int) -> None:
    _define_first_key(sql)
    for table in _VIEWS[1]:
        sql.execute(f"DROP VIEW IF EXISTS temp.{table}")
    for table, rows in _VIEWS.get(format, {}).items():
        sql.execute(f"CREATE TEMP VIEW {table} AS SELECT {rows}")


def columns_of(sql: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(
        sql.execute(
            "SELECT tables.name, columns.name FROM sqlite_master AS tables, "
            "pragma_table_info(tables.name, 'main') AS columns WHERE tables.type = 'table'"
        )
    )


def _define_first_key(sql: sqlite3.Connection) -> None:
    """It follows from the asset's place, so that a snapshot of format 1 has the same keys."""
    sql.create_function("first_key", 4, fingerprint, deterministic=True)


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit before it begins."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
