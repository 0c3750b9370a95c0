"""Operators that look through the scene a moment at a time, so that the interface stays alive."""

import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

import bpy

from ...core.errors import LookalikeError
from .. import sidebar
from ..operating import is_other_edit_running, poll_object_mode

Result = TypeVar("Result")
# Work that changes nothing. It yields the share that is done, as often as it can.
Steps = Generator[float, None, Result]

_AT_ONCE_SECONDS, _SLICE_SECONDS, _PAUSE_SECONDS, _REDRAW_SECONDS = 0.2, 0.05, 0.005, 0.25
_EVENTS = ("depsgraph_update_post", "frame_change_post", "undo_pre", "redo_pre", "load_pre")


def finished(steps: Steps[Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Result = end.value
        return result


class Watch:
    """Notices any event that may change or free the scene data that was read."""

    def __init__(self) -> None:
        self.has_changed = True

    def start(self, context: Any) -> None:
        self.stop()
        # Flush pending updates, so that they do not count as a change.
        context.evaluated_depsgraph_get()
        self.has_changed = False
        for event in _EVENTS:
            getattr(bpy.app.handlers, event).append(self._notice)

    def stop(self) -> None:
        self.has_changed = True
        for handlers in (getattr(bpy.app.handlers, event) for event in _EVENTS):
            if self._notice in handlers:
                handlers.remove(self._notice)

    def _notice(self, *_: Any) -> None:
        self.has_changed = True


@dataclass
class Activity:
    """What is under way, if it has a `title`."""

    title: str = ""
    share: float = 0.0


watch, activity = Watch(), Activity()


def stop() -> None:
    """Work that is under way ends at its next turn."""
    activity.title = ""
    watch.stop()


class Stepped:
    """Does `work`, and hands its result to `conclude`. Esc cancels it."""

    bl_label: str
    report: Any
    starts_again_on_change = False

    def work(self, context: Any) -> Steps[Any]:
        raise NotImplementedError

    def conclude(self, context: Any, result: Any) -> set[str]:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        return poll_object_mode(cls, context)

    def invoke(self, context: Any, event: Any) -> set[str]:
        if activity.title:
            self.report({"WARNING"}, f"{activity.title} is under way. Wait, or press Esc")
            return {"CANCELLED"}
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._timer = context.window_manager.event_timer_add(_PAUSE_SECONDS, window=context.window)
        self._shown = 0.0
        self._begin(context)
        outcome = self._advance(context, _AT_ONCE_SECONDS)
        if "RUNNING_MODAL" in outcome:
            context.window_manager.modal_handler_add(self)
        return outcome

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type == "ESC" or not activity.title or context.mode != "OBJECT":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER" or is_other_edit_running(self, context):
            return {"PASS_THROUGH"}
        if watch.has_changed:
            if not self.starts_again_on_change:
                self.report({"WARNING"}, f"{self.bl_label} stopped, because the scene changed")
                self.cancel(context)
                return {"CANCELLED"}
            self._begin(context)
        return self._advance(context, _SLICE_SECONDS)

    def cancel(self, context: Any) -> None:
        self._end(context)
        watch.stop()

    def _begin(self, context: Any) -> None:
        watch.start(context)
        self._steps, activity.title = self.work(context), self.bl_label

    def _advance(self, context: Any, seconds: float) -> set[str]:
        deadline = time.monotonic() + seconds
        try:
            while time.monotonic() < deadline:
                activity.share = next(self._steps)
        except StopIteration as end:
            self._end(context)
            return self.conclude(context, end.value)
        except Exception as error:
            self.cancel(context)
            if not isinstance(error, LookalikeError):
                raise
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if deadline - self._shown > _REDRAW_SECONDS:
            self._shown = deadline
            context.workspace.status_text_set(f"{self.bl_label}: {activity.share:.0%}. Esc cancels")
            sidebar.redraw()
        return {"RUNNING_MODAL"}

    def _end(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        self._steps.close()
        activity.title = ""
        sidebar.redraw()
