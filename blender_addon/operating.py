"""What the operators have in common."""

from collections.abc import Callable
from typing import Any

from ..core.errors import LookalikeError

Execute = Callable[[Any, Any], set[str]]


def reports_errors(execute: Execute) -> Execute:
    """Make an operator's `execute` show an expected error, and cancel."""

    def reporting(self: Any, context: Any) -> set[str]:
        try:
            return execute(self, context)
        except LookalikeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    return reporting


def poll_object_mode(operator: Any, context: Any) -> bool:
    operator.poll_message_set("Switch to Object Mode first")
    return bool(context.mode == "OBJECT")


def is_other_edit_running(operator: Any, context: Any) -> bool:
    """Whether another modal operator with an undo step, such as a drag, is under way."""
    running = context.window.modal_operators
    return any(one != operator and "UNDO" in one.bl_options for one in running)
