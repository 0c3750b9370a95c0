"""Saving and restoring the state of a run, as safetensors."""

import json
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ..files import replacing
from ..learning.plots import save_curves
from ..learning.resuming import Identity, read_notes
from ..outputs import CHECKPOINT, CURVES

_SECONDS_BETWEEN_SAVES = 120


class Checkpoint:
    """A run's weights and optimiser, its `best` weights so far, and a row of `history` an epoch."""

    def __init__(
        self, folder: Path, identity: Identity, network: nn.Module, optimiser: torch.optim.Optimizer
    ) -> None:
        self._folder, self._identity = folder, identity
        self._network, self._optimiser = network, optimiser
        self._saved = time.monotonic()
        self._losses: list[float] = []
        self.step = 0
        self.history: list[dict[str, Any]] = []
        self.best: dict[str, Tensor] = {}

    def restore(self) -> bool:
        """False if nothing was saved. `check_resumable` must have passed."""
        if not (notes := read_notes(self._folder)):
            return False
        self.step, self._losses, self.history = notes["step"], notes["losses"], notes["history"]
        groups: dict[str, dict[str, Tensor]] = {"best": {}}
        for key, tensor in load_file(self._folder / CHECKPOINT).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self._network.load_state_dict(groups.pop("network"))
        self.best = groups.pop("best")
        state = {int(number): members for number, members in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return True

    def end_step(self, loss: float) -> None:
        self.step += 1
        self._losses.append(loss)

    def end_epoch(self, scores: dict[str, float]) -> None:
        self.history.append({"epoch": len(self.history) + 1, "loss": fmean(self._losses)} | scores)
        self._losses = []
        epochs = [row["epoch"] for row in self.history]
        curves = {name: (epochs, [row[name] for row in self.history]) for name in ("loss", *scores)}
        panels = {"Training": {"loss": curves.pop("loss")}}
        if curves:
            panels["Validation, classes balanced (%)"] = curves
        save_curves(panels, "epoch", self._folder / CURVES)

    def save_if_due(self) -> None:
        """After each epoch, and every two minutes within one."""
        if not self._losses or time.monotonic() - self._saved >= _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        groups = {"network": self._network.state_dict(), "best": self.best}
        states = self._optimiser.state_dict()["state"]
        groups |= {str(number): state for number, state in states.items()}
        tensors = {
            f"{group}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        notes = {"step": self.step, "losses": self._losses, "history": self.history}
        header = {"notes": json.dumps({"run": self._identity} | notes)}
        with replacing(self._folder / CHECKPOINT) as partial:
            # `save_file` would let only its owner read it.
            partial.write_bytes(save(tensors, header))
        self._saved = time.monotonic()
