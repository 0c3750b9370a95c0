"""The pictures of an asset: its loop views and its thumbnail."""

import importlib

import numpy as np

from ..core.geometry.mesh import Y_TO_Z, Array, Mesh, for_drawing
from ..core.geometry.upright import stance
from ..core.pictures.facing import faces_away
from ..core.pictures.loops import THUMBNAIL_SIZE, ViewSettings, camera_poses, frame_shots
from ..core.pictures.thumbnail import draw_thumbnail
from .cameras import camera_rotation

_THUMBNAIL_POSE = ((0.55, -0.72, 0.42), (0.0, 0.0, 1.0))
_HALF_TURN = np.diag([-1.0, -1.0, 1.0])


class Studio:
    def __init__(self, renderer: str) -> None:
        self._renderer = importlib.import_module(f".{renderer}", __package__)
        self.device: str = self._renderer.start()

    def views(self, surface: Mesh, settings: ViewSettings) -> Array:
        """(loops * views, size, size) grey bytes on white, of a normalised surface."""
        poses = zip(*(part.tolist() for part in camera_poses(settings)), strict=True)
        rotations = np.array([camera_rotation(tuple(to), tuple(up)) for to, up in poses])
        if settings.any_up:
            rotations = rotations @ stance(surface)
        drawn = for_drawing(surface)
        shots = frame_shots(drawn.vertices, rotations)
        grey = self._renderer.draw(drawn, shots, 2 * settings.size)[..., 0]
        # Every face has some ambient light, so only the background is 0. Subtracting 1 from
        # unsigned bytes wraps that round to 255, which is white.
        return _halve(grey - np.uint8(1))

    def thumbnail(self, mesh: Mesh, y_up: bool) -> Array:
        """(2 * THUMBNAIL_SIZE, 2 * THUMBNAIL_SIZE, 4) sRGB bytes, the same with any renderer."""
        mesh = mesh.with_faces(np.ones(len(mesh.triangles), bool))
        upright = Y_TO_Z if y_up else np.eye(3)
        if faces_away(mesh, upright):
            upright = _HALF_TURN @ upright
        return draw_thumbnail(mesh, camera_rotation(*_THUMBNAIL_POSE) @ upright, 2 * THUMBNAIL_SIZE)


def _halve(pictures: Array) -> Array:
    rows = pictures[:, ::2].astype(np.uint16) + pictures[:, 1::2]
    return ((rows[..., ::2] + rows[..., 1::2] + 2) >> 2).astype(np.uint8)
