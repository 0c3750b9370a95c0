"""A Blender timer that can be started and stopped any number of times."""

from collections.abc import Callable

import bpy


class Timer:
    """Calls `tick` until that returns None. It survives opening another file."""

    def __init__(self, tick: Callable[[], float | None]) -> None:
        # Blender tells timers apart by identity, and each look-up of a method makes a new object.
        self._tick = tick

    @property
    def is_running(self) -> bool:
        return bool(bpy.app.timers.is_registered(self._tick))

    def start(self) -> None:
        if not self.is_running:
            bpy.app.timers.register(self._tick, persistent=True)

    def stop(self) -> None:
        if self.is_running:
            bpy.app.timers.unregister(self._tick)
