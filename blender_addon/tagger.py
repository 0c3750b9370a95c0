"""Tagging the open file's marked assets: asking about one at a time, then writing all at once."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import LookalikeError
from ..core.search.queries import FileQuery, Origin
from ..headless.panel.messages import Done, Suggest, Suggestion
from . import sidebar
from .preferences import asset_libraries, folder_path, index_folders
from .query import object_query
from .session import session
from .widgets import counted

_NO_CATALOG = str(uuid.UUID(int=0))
# Blender cuts a longer tag short.
_TAG_BYTES = 63


@dataclass
class Marked:
    """Held by its `uid`, because an undo would invalidate a reference to the data-block."""

    uid: int
    name: str
    suggestion: Suggestion | None = None
    error: str = ""


class Tagger:
    """It has a service of its own, so that searches go on and cancelling is just ending it."""

    def __init__(self) -> None:
        self._client: Any = None
        self._is_saved = False
        self.assets: list[Marked] = []
        self.done = 0
        # What came of the last run, and in which file.
        self.file = ""
        self.summary = ""
        self.remarks: list[str] = []

    @property
    def is_running(self) -> bool:
        return bool(self._client)

    def start(self) -> None:
        from ..headless.panel.client import Client

        self.assets = [Marked(uid, block.name) for uid, (block, _) in _marked().items()]
        if not self.assets:
            raise LookalikeError("No object or collection in this file is marked as an asset")
        self._is_saved = bool(bpy.data.filepath) and not bpy.data.is_dirty
        self._client, self.done, self.summary, self.remarks = Client(), 0, "", []
        sidebar.redraw()

    def stop(self) -> None:
        if self._client:
            self._client.close()
            self._client = None
            sidebar.redraw()

    def step(self, context: Any) -> bool:
        """Take in replies, and ask about the next asset. True once there is none left."""
        for _, reply in self._client.poll():
            if isinstance(reply, Suggestion):
                self.assets[self.done].suggestion = reply
            elif isinstance(reply, Done):
                self._move_on(reply.error)
        if self.done < len(self.assets) and not self._client.busy:
            try:
                self._client.ask(self._request(context, self.assets[self.done]))
            except LookalikeError as error:
                self._move_on(str(error))
        return self.done == len(self.assets)

    def write(self) -> bool:
        """Put the suggestions into the assets that are still marked. True if any has changed."""
        self.stop()
        self.file = bpy.data.filepath
        marked, tags, catalogs = _marked(), 0, 0
        for asset in self.assets:
            if not asset.suggestion:
                self.remarks.append(f"'{asset.name}' was skipped: {asset.error}")
            elif asset.uid in marked:
                data = marked[asset.uid][0].asset_data
                tags += _add_tags(data, asset.suggestion)
                catalogs += self._assign_catalog(asset.name, data, asset.suggestion)
        self.summary = f"Added {counted(tags, 'tag')}"
        self.summary += f", and gave {counted(catalogs, 'asset')} a catalog." if catalogs else "."
        return bool(tags or catalogs)

    def _move_on(self, error: str) -> None:
        self.assets[self.done].error = error
        self.done += 1
        sidebar.redraw()

    def _request(self, context: Any, asset: Marked) -> Suggest:
        if not (found := _marked().get(asset.uid)):
            raise LookalikeError("it is no longer marked")
        (block, members), path = found, Path(bpy.data.filepath)
        is_shown = any(member.visible_get() for member in members)
        # Only a file has colours, and Blender evaluates only what is shown.
        if self._is_saved or (bpy.data.filepath and not is_shown):
            query: Any = FileQuery(path, block.name, block.id_type.lower())
        elif is_shown:
            roots = [member for member in members if member.parent not in members]
            query = object_query(context, roots, session.rules(), members).query
        else:
            raise LookalikeError("show it in the scene, or save the file")
        return Suggest(query, [Origin(path, block.name)], index_folders(), _library_folder())

    def _assign_catalog(self, name: str, data: Any, suggestion: Suggestion) -> int:
        """1 if the asset was given the catalog. Otherwise that is only proposed."""
        if not suggestion.catalog or data.catalog_id == suggestion.catalog_id:
            return 0
        proposal = f"The lookalikes of '{name}' are in {suggestion.catalog}"
        if data.catalog_id != _NO_CATALOG:
            self.remarks.append(f"{proposal}. It keeps its own catalog.")
        elif not suggestion.catalog_id:
            self.remarks.append(f"{proposal}, which this file's library does not have.")
        else:
            data.catalog_id = suggestion.catalog_id
            return 1
        return 0


def _marked() -> dict[int, tuple[Any, list[Any]]]:
    from ..bpy_render.blend_file import marked_assets

    return {block.session_uid: (block, members) for block, members in marked_assets()}


def _library_folder() -> Path | None:
    """Where Blender finds the open file's catalogs: in its asset library, or else beside it."""
    if not bpy.data.filepath:
        return None
    folder = Path(folder_path("//"))
    libraries = (Path(folder_path(one.folder)) for one in asset_libraries())
    return next(filter(folder.is_relative_to, libraries), folder)


def _add_tags(data: Any, suggestion: Suggestion) -> int:
    before = len(data.tags)
    for tag in (one.tag for one in suggestion.tags if len(one.tag.encode()) <= _TAG_BYTES):
        if all(tag.casefold() != own.name.casefold() for own in data.tags):
            data.tags.new(tag)
    return len(data.tags) - before


tagger = Tagger()
