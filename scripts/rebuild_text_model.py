"""Measures the ranges of SigLIP 2's text network, and exports its graph without the weights."""

from itertools import cycle

import numpy as np
import torch
from safetensors import safe_open

from lookalike.core.files import SHIPPED
from lookalike.core.models.default_models import EMPTY_TRUNK
from lookalike.core.models.downloads import fetch_file, fetch_weights
from lookalike.core.models.text_model import CHECKPOINT, SHIPPED_TEXT
from lookalike.core.models.text_table import PUBLISHED_TABLE
from lookalike.core.models.text_tokens import TOKENIZER, Tokenizer
from lookalike.core.training.export import export_graph, save_empty
from lookalike.core.training.siglip import save_ranges, smooth_layers
from lookalike.core.training.siglip_text import TEXT_RANGES, SiglipText
from lookalike.core.training.trunks import load_weights

_TEMPLATES = ("{}", "a 3d model of a {}.", "a photo of an old, worn {}", "low poly {}")
_OTHERS = (
    "une table basse en verre",
    "ein rostiger Schlüssel",
    "árbol seco",
    "каменный мост",
    "古い灯籠",
    "红色的跑车",
    "나무 상자",
    "سيف قديم",
    "SM_Prop_014.003",
    "A ruined stone tower on a cliff, overgrown with ivy, with a broken roof and narrow windows.",
)


def typical_texts():
    things = (SHIPPED / "vocabulary" / "things.txt").read_text(encoding="utf-8").splitlines()
    names = [name for name in things if name][::50]
    return [*map(str.format, cycle(_TEMPLATES), names), *_OTHERS]


def main():
    tokenizer = Tokenizer(fetch_file(CHECKPOINT, TOKENIZER))
    tokens = np.stack([tokenizer.tokens(text) for text in typical_texts()])
    with safe_open(fetch_weights(CHECKPOINT), "pt") as weights:
        rows = weights.get_tensor(PUBLISHED_TABLE)[torch.from_numpy(tokens)]
    network = SiglipText()
    load_weights(network, CHECKPOINT)
    save_ranges(network, rows.split(8), TEXT_RANGES)
    smooth_layers(network.layers, TEXT_RANGES)
    graph = export_graph(network, {"rows": rows[:2]}, ["vectors"], fold=False)
    SHIPPED_TEXT.mkdir(exist_ok=True)
    save_empty(graph, network, SHIPPED_TEXT / EMPTY_TRUNK)


if __name__ == "__main__":
    main()
