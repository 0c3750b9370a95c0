"""The index folder: its SQLite store, vector cache and ranking."""
