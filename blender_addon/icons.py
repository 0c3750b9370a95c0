"""Pictures for the panel, held outside the .blend file."""

from typing import Any

import bpy.utils.previews


class Icons:
    def __init__(self) -> None:
        self._previews: Any = None

    def show(self, key: str, pixels: Any) -> int:
        """The icon id of (h, w, 4) or grey (h, w) bytes. It replaces the last one with `key`."""
        import numpy as np

        if self._previews is None:
            self._previews = bpy.utils.previews.new()
        if pixels.ndim == 2:
            pixels = np.dstack([pixels, pixels, pixels, np.full_like(pixels, 255)])
        else:
            # Blender draws previews as premultiplied.
            colours = pixels[..., :3].astype(np.uint16) * pixels[..., 3:] // 255
            pixels = np.dstack([colours.astype(np.uint8), pixels[..., 3]])
        # Blender keeps drawing a preview's old pixels, so the preview itself is replaced.
        if key in self._previews:
            del self._previews[key]
        preview = self._previews.new(key)
        preview.image_size = pixels.shape[1::-1]
        preview.image_pixels.foreach_set(np.ascontiguousarray(pixels[::-1]).view(np.int32).ravel())
        return int(preview.icon_id)

    def close(self) -> None:
        if self._previews is not None:
            bpy.utils.previews.remove(self._previews)
            self._previews = None
