"""SigLIP 2's text network, from the same layers as its view network."""

from torch import Tensor, nn

from ..files import SHIPPED
from ..models.text_tokens import LENGTH
from .layers import group
from .siglip import WIDTH, Layer

TEXT_RANGES = SHIPPED / "siglip-text-ranges.npz"
_LAYERS = 12


class TextLayer(Layer):
    def _peaks(self, hidden: Tensor) -> Tensor:
        """Here a token's largest value may be a negative one."""
        return hidden.abs().amax(2, keepdim=True)


class SiglipText(nn.Module):
    """The tokens' rows of the vocabulary table (b, 64, 768) to vectors (b, 768)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[Layer] = [TextLayer(has_peaks=True) for _ in range(_LAYERS)]
        self.text_model = group(
            embeddings=group(position_embedding=nn.Embedding(LENGTH, WIDTH)),
            encoder=group(layers=nn.Sequential(*self.layers)),
            final_layer_norm=nn.LayerNorm(WIDTH, 1e-6),
            head=nn.Linear(WIDTH, WIDTH),
        )

    def forward(self, rows: Tensor) -> Tensor:
        model = self.text_model
        tokens = model.encoder.layers(rows + model.embeddings.position_embedding.weight)
        return model.head(model.final_layer_norm(tokens[:, -1]))
