"""Comparing surfaces in a process of its own, which the limits of time and memory can end."""

from dataclasses import dataclass
from functools import lru_cache
from typing import IO

from ...core.assets import Fault
from ...core.geometry.mesh import Mesh
from ...core.learning.cached import Cached
from ...core.limits import Limits
from ..process import guard, wire
from ..process.faults import Death, fault_of
from ..process.launch import Blender, Python, Start, runs_in_blender
from ..process.supervised import Ready, Supervised

_KEPT_SHAPES, _KEPT_TRIANGLES = 16, 100_000


@dataclass(frozen=True)
class Comparison:
    first: Cached
    second: Cached
    near: bool
    limits: Limits


class Comparer(Supervised):
    def __init__(self) -> None:
        # It needs our libraries and no bpy, so it does not run in a Blender that the user names.
        super().__init__(
            Blender.find() if runs_in_blender() else Python(), "workers.comparer", draws=False
        )

    def compare(self, comparison: Comparison) -> bool | Fault:
        self.send(comparison)
        try:
            verdict: bool | Fault = self.receive()
        except Death as death:
            return death.fault(comparison.limits, was_reading=False)
        if isinstance(verdict, Fault):
            self.retire()
        return verdict


def serve(requests: IO[bytes], replies: IO[bytes], start: Start) -> None:
    from ...core.geometry.congruence import Shape, are_near, are_same

    replies.write(wire.GREETING)
    wire.send(replies, Ready())

    @lru_cache(_KEPT_SHAPES)
    def load(asset: Cached) -> Shape:
        return Shape(Mesh(*asset.arrays("surface")))

    while True:
        asked: Comparison = wire.receive(requests)
        guard.restart_clock(asked.limits.seconds)
        verdict: bool | Fault
        try:
            guard.limit_memory(asked.limits)
            shapes = [load(asked.first), load(asked.second)]
            verdict = bool((are_near if asked.near else are_same)(shapes[0], shapes[1]))
            if any(len(shape.surface.triangles) > _KEPT_TRIANGLES for shape in shapes):
                load.cache_clear()
            shapes.clear()
        except Exception as error:  # Qhull raises its own errors, for lack of memory too.
            verdict = fault_of(error, asked.limits, was_reading=False)
        guard.stop_clock()
        wire.send(replies, verdict)
