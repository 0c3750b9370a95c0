"""Whitening: linear maps that suppress nuisance variation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

NEIGHBOURS = 3


def neighbours(embeddings: Tensor) -> Tensor:
    """(n, k) the rows nearest to each row."""
    unit = functional.normalize(embeddings)
    nearest = [(rows @ unit.T).topk(NEIGHBOURS + 1).indices for rows in unit.split(1024)]
    return torch.cat(nearest)[:, 1:]


def scatter(differences: Tensor) -> Tensor:
    """(d, d) the second moments of (..., d), with a trace of 1. The mean is not taken off."""
    rows = differences.flatten(0, -2).double()
    return rows.T @ rows / rows.square().sum()


def power(matrix: Tensor, exponent: float, floor: float = 0.0) -> Tensor:
    """The matrix power of a `scatter`, after adding `floor` times its mean eigenvalue to each."""
    variances, axes = torch.linalg.eigh(matrix)
    return axes * (variances.clamp(min=0) + floor * variances.mean()) ** exponent @ axes.T


@torch.no_grad()
def set_projection(layer: nn.Linear, mapping: Tensor, rows: Tensor, wanted: Tensor) -> None:
    """Make `layer` centre `rows` (n, d) and apply `mapping` (d, d), to a length of about 1.

    Of the result, it keeps the axes along which the scatter `wanted` is largest.
    """
    main = torch.linalg.eigh(mapping.T @ wanted @ mapping)[1].flip(1)[:, : layer.out_features]
    weight, mean = (mapping @ main).T.float(), rows.mean(0)
    weight /= ((rows - mean) @ weight.T).norm(dim=1).mean()
    layer.weight.copy_(weight)
    layer.bias.copy_(-weight @ mean)
