"""Where a run computes: one device, or one in each of the processes of torch's launcher."""

import contextlib
import os
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from ..errors import LookalikeError

# The others wait for as long as the first process takes to unpack or to validate.
_TIMEOUT = timedelta(hours=6)


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) if size() > 1 else 0)
    # MPS has no collectives.
    return torch.device("mps" if torch.backends.mps.is_available() and size() == 1 else "cpu")


def mixed_precision(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """bfloat16 has the range of float32, so it needs no loss scaling.

    Keep LSTMs out of it: autocast runs cuDNN's in float16, whichever type it was asked for.
    """
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    return contextlib.nullcontext()


def check_processes(count: int) -> None:
    if 0 < (gpus := torch.cuda.device_count()) < count:
        raise LookalikeError(f"{count} processes need a GPU each, and this machine has {gpus}")


def join(message: Any) -> Any:
    """Meet the launcher's other processes, and return the first one's `message`."""
    if has_cuda := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    backend = "nccl" if has_cuda and distributed.is_nccl_available() else "gloo"
    distributed.init_process_group(backend, timeout=_TIMEOUT)
    messages = [message]
    distributed.broadcast_object_list(messages)
    return messages[0]


def size() -> int:
    return distributed.get_world_size() if _has_joined() else 1


def rank() -> int:
    return distributed.get_rank() if _has_joined() else 0


@contextlib.contextmanager
def first_goes_first() -> Iterator[None]:
    """The other processes enter the block once the first has left it."""
    if rank() > 0:
        distributed.barrier()
    yield
    if rank() == 0 and size() > 1:
        distributed.barrier()


def mean_of_all(value: torch.Tensor) -> torch.Tensor:
    if size() > 1:
        distributed.all_reduce(value)
    return value / size()


def _has_joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
