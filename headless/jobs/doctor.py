"""Checking that Lookalike can work on this machine."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from ...core.descriptors.table import DESCRIPTORS
from ...core.errors import LookalikeError
from ...core.files import SHIPPED
from ...core.models.default_models import default_model
from ...core.models.model_folder import joined_by
from ...core.models.text_model import TextModel, is_text_model_built, text_model_folder
from ..places import PathLike
from ..process.launch import SYSTEM_LIBRARIES_REMEDY, Blender
from ..workers.supervisor import Supervisor


@dataclass(frozen=True)
class Check:
    """A check that is not `required` may fail and leave Lookalike working, only slower."""

    check: str
    ok: bool
    detail: str = ""
    remedy: str = ""
    required: bool = True


def doctor(blender: PathLike | None = None) -> Iterator[Check]:
    """Start a Blender and load the default models, fetching them if they are missing.

    The text model is checked only once it is there, since many never search by words.
    """
    try:
        with closing(Supervisor(Blender.find(blender))) as worker:
            worker.start()
    except LookalikeError as error:
        yield Check("Blender", False, remedy=str(error))
        yield Check("GL", False, remedy="get Blender to start first", required=False)
    else:
        yield Check("Blender", True, worker.about.blender)
        has_gl = worker.about.renderer == "offscreen"
        remedy = f"Cycles draws the same views, more slowly. {SYSTEM_LIBRARIES_REMEDY}"
        yield Check("GL", has_gl, worker.about.device, "" if has_gl else remedy, required=False)
    for kind, row in DESCRIPTORS.items():
        # An add-on that was built with a trained shape model has no upright one.
        if row.joins and kind not in joined_by(SHIPPED / row.joins):
            continue
        try:
            folder = default_model(kind)
            row.load(folder, 1)
        except LookalikeError as error:
            yield Check(f"{kind} model", False, remedy=str(error))
        else:
            yield Check(f"{kind} model", True, str(folder))
    if is_text_model_built():
        yield _check_text_model()


def _check_text_model() -> Check:
    try:
        folder = text_model_folder(thorough=True)
        TextModel(folder)
    except LookalikeError as error:
        return Check("text model", False, remedy=str(error))
    return Check("text model", True, str(folder))
