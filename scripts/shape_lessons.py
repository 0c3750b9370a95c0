"""The examples that the shipped shape models learn from, made of meshes that stand along Z."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from lookalike.core.files import fingerprint, replacing
from lookalike.core.formats.off import read_off, write_off
from lookalike.core.geometry.mesh import normalise
from lookalike.core.geometry.standing import Hint, Z
from lookalike.core.geometry.upright import DIRECTIONS
from lookalike.core.learning.blocking import block_out
from lookalike.core.learning.datasets import find_files
from lookalike.core.learning.drawing import line_drawing
from lookalike.core.learning.train_settings import PRESETS
from lookalike.core.models.downloads import CHECKPOINTS
from lookalike.core.models.model_folder import TRUNK
from lookalike.core.models.runtime import open_network
from lookalike.core.pictures.loops import UprightViews, ViewSettings
from lookalike.core.search.vocabulary import built_in
from lookalike.core.training.export import export_trunk
from lookalike.core.training.samples import Samples
from lookalike.core.training.shipped_loops import LoopExamples, fit_loops
from lookalike.core.training.shipped_upright import DRAWN_EVERY, UprightExamples
from lookalike.core.training.siglip import RANGES
from lookalike.core.training.trunks import load_trunk
from lookalike.headless.learning.training import features_recipe
from lookalike.headless.learning.workshop import Workshop, stack
from lookalike.headless.workers.jobs import Recipe

# The upright views carry most of the score, so the loops have only one view for each way up.
LOOPS = replace(PRESETS["unlabelled"], views=ViewSettings(views=2))
UPRIGHT_TRUNK = "siglip2-base"
UPRIGHT = UprightViews(192, [[35, 20], [120, 35]])
_CERTAIN = 1000.0


def distinct(files):
    """One file of each family, since 281 numbered road tiles would swamp the rest."""
    families = {}
    for path in files:
        word = "".join(re.findall("[A-Z]?[a-z]+", path.stem)[:1]).lower()
        families.setdefault((path.parent, word), path)
    return list(families.values())


def write_blockouts(files, folder):
    """A block-out of each OFF file. Those of an earlier run are kept, with their features."""
    paths = [folder / f"{number}.off" for number in range(len(files))]
    for number, (source, path) in enumerate(zip(files, paths, strict=True)):
        if not path.exists():
            surface = normalise(read_off(source))[0]
            write_off(path, block_out(surface, np.random.default_rng(number)))
    return paths


@dataclass
class Lessons:
    """All that is made of the files is kept in `scratch`, so a second run takes minutes."""

    corpus: Path
    scratch: Path
    workshop: Workshop

    def __post_init__(self):
        self.files = distinct(find_files(self.corpus))
        self.blockouts = write_blockouts(self.files, self.scratch / "blockouts")

    def upright_examples(self):
        standing = self.upright_vectors(self.files)
        toppled = torch.empty_like(standing)
        for way, up in enumerate(np.delete(DIRECTIONS, 2, axis=0).tolist()):
            toppled[way::5] = self.upright_vectors(self.files[way::5], up)
        return UprightExamples(
            standing, self.upright_vectors(self.blockouts), toppled, self.words()
        )

    def fit_loops(self, teacher):
        with torch.no_grad():
            taught = teacher(self.upright_vectors(self.files))[0].mean(1)
        features = map(self.loop_features, (self.files, self.blockouts))
        return fit_loops(LOOPS, LoopExamples(*features, self.ups(self.files), taught))

    def ups(self, files):
        """Which of the directions of each file's stance is nearest to Z."""
        stances = stack(self._make(files, Recipe(["stance"])), "stance")
        return torch.from_numpy((stances[:, :, 2] @ DIRECTIONS.T).argmax(axis=1))

    def loop_features(self, files):
        recipe, trunk = features_recipe(LOOPS, self.workshop)
        return Samples(self._make(files, recipe, trunk.name), "features").batch(range(len(files)))

    def upright_vectors(self, files, up=Z):
        folder = self._trunk()
        recipe = Recipe(["features"], {"upright": folder}, upright={"upright": UPRIGHT})
        assets = self._make(files, recipe, folder.name, [Hint(up, _CERTAIN)])
        return torch.from_numpy(stack(assets, "features")).float()

    def drawing_vectors(self):
        """Of a line drawing of some of the shapes: mostly from the side that shows the most."""
        saved = self.scratch / f"drawings-{self._trunk().name}.npy"
        if not saved.exists():
            sides = UprightViews(UPRIGHT.size, [[0, 5], [90, 5], [35, 20]])
            recipe, rows = Recipe(["views"], upright={"upright": sides}), []
            assets = self._make(self.files[::DRAWN_EVERY], recipe, None, [Hint(Z, _CERTAIN)])
            network = open_network(self._trunk(), name=TRUNK)
            for number, views in enumerate(stack(assets, "views")):
                random, broadest = (
                    np.random.default_rng(number),
                    (views[:2] < 255).sum((1, 2)).argmax(),
                )
                drawing = line_drawing(views[2 if random.random() < 0.35 else broadest], random)
                rows.append(network.run(["vectors"], {"views": drawing[None]})[0][0])
            np.save(saved, rows)
        return torch.from_numpy(np.load(saved))

    def words(self):
        from transformers import AutoTokenizer, SiglipTextModel

        texts = [f"a 3d model of a {tag}." for tag in built_in("things")]
        saved = self.scratch / f"words-{fingerprint(texts)}.npy"
        if not saved.exists():
            name = CHECKPOINTS[UPRIGHT_TRUNK].repository
            network = SiglipTextModel.from_pretrained(name).to(torch.bfloat16)
            tokens = AutoTokenizer.from_pretrained(name)(texts, padding="max_length", max_length=64)
            with torch.no_grad():
                rows = [
                    network(part).pooler_output for part in torch.tensor(tokens.input_ids).split(32)
                ]
            np.save(saved, torch.nn.functional.normalize(torch.cat(rows).float()).numpy())
        return torch.from_numpy(np.load(saved))

    def _trunk(self):
        folder = self.scratch / f"trunk-{fingerprint(RANGES.read_bytes().hex(), UPRIGHT.size)}"
        if not folder.exists():
            with replacing(folder) as partial:
                partial.mkdir()
                trunk = load_trunk(UPRIGHT_TRUNK, UPRIGHT.size, 0)
                export_trunk(trunk, UPRIGHT_TRUNK, UPRIGHT.size, partial / TRUNK)
        return folder

    def _make(self, files, *how):
        assets = self.workshop.make(files, *how)
        if len(assets) != len(files):
            raise SystemExit(f"each file must hold one usable shape: {self.workshop.failed[:3]}")
        return assets
