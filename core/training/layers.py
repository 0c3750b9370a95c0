"""What the view networks share."""

from typing import Any

import torch
from torch import Tensor, nn

MAP_GRID = 2


def group(**members: nn.Module | nn.Parameter) -> Any:
    """A module that only gives its members the names that a checkpoint has for them."""
    module = nn.Module()
    for name, member in members.items():
        setattr(module, name, member)
    return module


def map_shares(grid: int, device: torch.device) -> Tensor:
    """(grid², 4) how much of each patch goes to each cell of the feature map."""
    along = torch.linspace(0, 2, grid, device=device)
    line = torch.stack([2 - along, along], 1)
    return (line[:, None, :, None] * line[None, :, None, :]).reshape(grid**2, -1)
