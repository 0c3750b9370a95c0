"""Saving and restoring the state of a run, as safetensors."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..files import replacing


def save_checkpoint(
    path: Path,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    best: dict[str, Tensor],
    notes: dict[str, Any],
) -> None:
    groups = {"network": network.state_dict(), "best": best}
    groups |= {str(number): state for number, state in optimiser.state_dict()["state"].items()}
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().clone().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    with replacing(path) as partial:
        save_file(tensors, partial, {"notes": json.dumps(notes)})


def read_notes(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    with safe_open(path, "pt") as file:
        return dict(json.loads(file.metadata()["notes"]))


def load_checkpoint(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer
) -> dict[str, Tensor]:
    """Restore `network` and `optimiser`, and return the best weights so far."""
    groups: dict[str, dict[str, Tensor]] = {"best": {}}
    for key, tensor in load_file(path).items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor.clone()
    network.load_state_dict(groups.pop("network"))
    best = groups.pop("best")
    state = {int(number): members for number, members in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return best
