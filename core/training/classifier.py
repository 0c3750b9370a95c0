"""MLVCNN with what it needs to learn classes: a classifier, and softmax and center loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning.train_settings import TrainSettings
from .augmentation import augment
from .devices import mixed_precision
from .mlvcnn import Head
from .trunks import load_trunk


class Network(nn.Module):
    """All that is trained. Its input is views when the trunk is fine-tuned, and else features."""

    def __init__(self, settings: TrainSettings, example: list[Tensor], class_sizes: Tensor) -> None:
        super().__init__()
        self.settings, self.trunk = settings, None
        if settings.fine_tune:
            self.trunk = load_trunk(settings.trunk, settings.views.size, settings.tokens)
        with torch.no_grad():
            vectors, maps = self.features(example)
        self.head = Head(settings.views, vectors.shape[2], maps.shape[2], settings.head)
        self.classifier = nn.Linear(settings.head.embedding, len(class_sizes))
        self.centers = nn.Parameter(torch.zeros(len(class_sizes), settings.head.embedding))
        # Logit adjustment: adding the log priors in training removes the bias to large classes.
        shares = ((class_sizes + 1) / class_sizes.sum()).log()
        self.log_shares: Tensor
        self.register_buffer("log_shares", shares if settings.balance else torch.zeros_like(shares))

    def features(self, inputs: list[Tensor]) -> list[Tensor]:
        if not self.trunk:
            return [part.float() for part in inputs]
        (views,) = inputs
        with mixed_precision(views.device):
            parts = self.trunk(views.flatten(0, 1))
        return [part.float().unflatten(0, views.shape[:2]) for part in parts]

    def forward(self, inputs: list[Tensor], labels: Tensor) -> Tensor:
        """The loss of a training batch."""
        settings = self.settings
        vectors, maps = self.features(
            [augment(*inputs)] if self.trunk and settings.augment else inputs
        )
        if not self.trunk:
            # Cached features never vary, so dropout keeps the head from memorising them.
            maps = functional.dropout2d(maps.flatten(0, 1), settings.dropout).view_as(maps)
        embeddings = self.head(vectors, maps)
        logits = self.classifier(functional.dropout(embeddings, settings.dropout)) + self.log_shares
        center_loss = (embeddings - self.centers[labels]).square().sum(1).mean() / 2
        return functional.cross_entropy(logits, labels) + settings.center_loss * center_loss

    def parameter_groups(self) -> list[dict[str, object]]:
        """Pretrained weights move more slowly, and a transformer's more slowly still."""
        trunk = list(self.trunk.parameters()) if self.trunk else []
        rest = [part for name, part in self.named_parameters() if not name.startswith("trunk")]
        scale = 0.3 if self.settings.trunk == "resnet18" else 0.02
        return [{"params": rest}, {"params": trunk, "rate_scale": scale}]
