"""The pretrained checkpoints, and fetching their files."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import ModelError


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str


CHECKPOINTS = {
    "dinov2-small": Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "dinov2-base": Checkpoint("facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415"),
    "resnet18": Checkpoint("timm/resnet18.tv_in1k", "bbd144b3e5565108aad885f145491d11bc6ce807"),
}


def fetch_weights(trunk: str) -> Path:
    """The trunk's safetensors file, downloaded from Hugging Face the first time."""
    from huggingface_hub import hf_hub_download

    source = CHECKPOINTS[trunk]
    try:
        return Path(
            hf_hub_download(source.repository, "model.safetensors", revision=source.revision)
        )
    except Exception as error:  # The client's errors vary with its version and HTTP library.
        raise ModelError(
            f"cannot download {source.repository} from huggingface.co ({type(error).__name__}); "
            "connect to the internet once, or pass --model a model folder from another machine"
        ) from error
