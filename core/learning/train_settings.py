"""How an MLVCNN is built and trained. Plain data, so that it can be chosen without torch."""

from dataclasses import dataclass, field

from ..pictures.loops import ViewSettings

# The side of a patch, in pixels, for the view networks that cut views into patches.
PATCHES = {"dinov2-small": 14, "dinov2-base": 14, "siglip2-base": 16}
TRUNKS = (*PATCHES, "resnet18")


@dataclass(frozen=True)
class HeadSettings:
    """`loop_head` off leaves only the skip path; `mvcnn` is the max-pooling baseline instead."""

    width: int = 128
    embedding: int = 256
    blocks: int = 2
    loop_norm: bool = True
    loop_head: bool = True
    skip: bool = True
    mvcnn: bool = False


@dataclass(frozen=True)
class TrainSettings:
    """`tokens` is how many patches of a view DINOv2 looks at.

    With `class_scores`, the descriptor also holds the classifier's scores, as far as that helps
    on the validation split.
    """

    trunk: str = "dinov2-small"
    tokens: int = 96
    fine_tune: bool = False
    views: ViewSettings = field(default_factory=ViewSettings)
    head: HeadSettings = field(default_factory=HeadSettings)
    epochs: int = 20
    batch: int = 64
    learning_rate: float = 1e-3
    center_loss: float = 0.01
    class_scores: bool = True
    seed: int = 0


PRESETS = {
    "default": TrainSettings(),
    "unlabelled": TrainSettings(head=HeadSettings(width=64), epochs=6),
    "paper": TrainSettings(
        trunk="resnet18",
        fine_tune=True,
        views=ViewSettings(views=8, size=224, tilt=30, any_up=False),
        head=HeadSettings(width=512, embedding=512, skip=False),
        epochs=30,
        batch=8,
        learning_rate=3e-4,
        class_scores=False,
    ),
}
