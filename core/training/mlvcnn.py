"""MLVCNN above its view network: LoopNorm blocks, an LSTM a loop, and the shape embedding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning.train_settings import HeadSettings
from ..pictures.loops import ViewSettings, camera_poses


class LoopNorm(nn.Module):
    """Normalises (n * loops * views, c, h, w) over each loop's views and pixels, per channel.

    Statistics never cross samples, so a descriptor does not depend on its batch.
    """

    def __init__(self, channels: int, views: int) -> None:
        super().__init__()
        self.views = views
        self.scale = nn.Parameter(torch.ones(channels, 1, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        loops = maps.float().unflatten(0, (-1, self.views))
        centred = loops - loops.mean((1, 3, 4), keepdim=True)
        variance = centred.square().mean((1, 3, 4), keepdim=True)
        return (centred * (variance + 1e-5).rsqrt()).flatten(0, 1) * self.scale + self.shift


class LoopNormBlock(nn.Module):
    """A ResNet block with Loop Normalization after its last convolution and on its shortcut."""

    def __init__(self, inputs: int, width: int, views: int, loop_norm: bool) -> None:
        super().__init__()

        def norm() -> nn.Module:
            return LoopNorm(width, views) if loop_norm else nn.BatchNorm2d(width)

        # Narrowing first keeps the block small on a wide view network.
        self.narrow = nn.Conv2d(inputs, width, 1, bias=False) if inputs != width else nn.Identity()
        self.residual = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=1, bias=False),
            norm(),
        )
        self.identity = norm()

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.narrow(maps)
        return functional.relu(self.residual(maps) + self.identity(maps))


class MapHead(nn.Module):
    """Feature maps (n, loops * views, c, h, w) to an embedding (n, e), by way of `pool`."""

    embed: nn.Linear

    def __init__(
        self, views: ViewSettings, channels: int, settings: HeadSettings, loop_norm: bool
    ) -> None:
        super().__init__()
        self.layout = (-1, views.loops, views.views)
        width = settings.width
        self.blocks = nn.Sequential(
            *(
                LoopNormBlock(width if block else channels, width, views.views, loop_norm)
                for block in range(settings.blocks)
            )
        )

    def pool(self, sequences: Tensor) -> Tensor:
        """(n, loops, views, width) to (n, loops * width)."""
        raise NotImplementedError

    def zero_init(self) -> None:
        """Start with an output of zero, so that this head learns a residual to the skip path."""
        nn.init.zeros_(self.embed.weight)
        nn.init.zeros_(self.embed.bias)

    def forward(self, maps: Tensor) -> Tensor:
        sequences = self.blocks(maps.flatten(0, 1)).mean((2, 3)).unflatten(0, self.layout)
        return self.embed(self.pool(sequences))


class LoopHead(MapHead):
    """MLVCNN's: an LSTM reads each loop."""

    def __init__(self, views: ViewSettings, channels: int, settings: HeadSettings) -> None:
        super().__init__(views, channels, settings, settings.loop_norm)
        self.lstms = nn.ModuleList(
            nn.LSTM(settings.width, settings.width, batch_first=True) for _ in range(views.loops)
        )
        self.embed = nn.Linear(views.loops * settings.width, settings.embedding)

    def pool(self, sequences: Tensor) -> Tensor:
        loops = [lstm(sequences[:, loop])[0].amax(1) for loop, lstm in enumerate(self.lstms)]
        return torch.cat(loops, 1)


class MvcnnHead(MapHead):
    """The baseline (Su et al. 2015): the maximum over all views, and then two layers.

    They have as many weights as the LSTMs, so that it lacks only the knowledge of loops.
    """

    def __init__(self, views: ViewSettings, channels: int, settings: HeadSettings) -> None:
        super().__init__(views, channels, settings, loop_norm=False)
        width, joined = settings.width, views.loops * settings.width
        hidden = 8 * joined // (views.loops + 1)
        self.layers = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, joined), nn.ReLU()
        )
        self.embed = nn.Linear(joined, settings.embedding)

    def pool(self, sequences: Tensor) -> Tensor:
        return self.layers(sequences.amax((1, 2)))


class SkipPath(nn.Module):
    """View vectors (n, v, d) to a projection of their weighted mean. It starts as the plain mean.

    The weights say how upright the shape looks, shared among the views that have the same "up".
    """

    def __init__(self, views: ViewSettings, width: int, embedding: int) -> None:
        super().__init__()
        ups = torch.from_numpy(camera_poses(views)[1])
        same_up = (ups @ ups.T > 0.99).float()
        self.same_up: Tensor
        self.register_buffer("same_up", same_up / same_up.sum(0))
        self.uprightness = nn.Linear(width, 1, bias=False)
        self.view_bias = nn.Parameter(torch.zeros(len(ups)))
        self.project = nn.Linear(width, embedding)
        nn.init.zeros_(self.uprightness.weight)
        nn.init.eye_(self.project.weight)
        nn.init.zeros_(self.project.bias)

    def scores(self, vectors: Tensor) -> Tensor:
        return self.uprightness(vectors)[..., 0] @ self.same_up + self.view_bias

    def pool(self, vectors: Tensor) -> Tensor:
        return (self.scores(vectors).softmax(1)[..., None] * vectors).sum(1)

    @torch.no_grad()
    def whiten(
        self, pooled: Tensor, length: float = 1.0, differences: Tensor | None = None
    ) -> None:
        """Project on the principal axes of `pooled` (n, d), partly whitened, to about `length`.

        Full whitening would give noise the weight of signal. With `differences` (..., d) between
        shapes that are alike, it is mostly their covariance that is whitened.
        """
        pooled = pooled.cpu().double()
        mean, total = pooled.mean(0), pooled.T.cov()
        spread, power = total, 0.25
        if differences is not None:
            within = differences.flatten(0, -2).double().T.cov(correction=0)
            spread, power = 4 * within / within.trace() + total / total.trace(), 0.4
        variances, axes = torch.linalg.eigh(spread)
        # The floor is for sets with fewer shapes than axes.
        evened = axes * (variances + 0.01 * variances.mean() + 1e-12) ** -power
        main = torch.linalg.eigh(evened.T @ total @ evened)[1].flip(1)
        weight = (evened @ main).T[: self.project.out_features]
        weight *= length / ((pooled - mean) @ weight.T).norm(dim=1).mean().clamp(min=1e-6)
        self.project.weight.zero_()[: len(weight)] = weight
        self.project.bias.zero_()[: len(weight)] = -weight @ mean

    def forward(self, vectors: Tensor) -> Tensor:
        return self.project(self.pool(vectors))


class Head(nn.Module):
    """From the view network's features to the shape's embedding, before it is made unit length."""

    def __init__(
        self, views: ViewSettings, vector_width: int, map_width: int, settings: HeadSettings
    ) -> None:
        super().__init__()
        kind = MvcnnHead if settings.mvcnn else LoopHead
        self.loops = kind(views, map_width, settings) if settings.loop_head else None
        self.skip = SkipPath(views, vector_width, settings.embedding) if settings.skip else None
        if self.loops and self.skip:
            self.loops.zero_init()

    def forward(self, vectors: Tensor, maps: Tensor) -> Tensor:
        paths = []
        if self.skip:
            paths.append(self.skip(vectors))
        if self.loops:
            paths.append(self.loops(maps))
        return torch.stack(paths).sum(0)


class Descriptor(nn.Module):
    """A head that has no classifier, as it is exported."""

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, vectors: Tensor, maps: Tensor) -> Tensor:
        return functional.normalize(self.head(vectors, maps))
