"""The MLVCNN paper's ablations, and its own preset, on subsets of a ModelNet folder."""

import argparse
from dataclasses import replace
from pathlib import Path

from lookalike.headless import api


def subset(source, target, classes, train, test):
    for folder in sorted(path for path in source.iterdir() if path.is_dir())[:classes]:
        for split, count in (("train", train), ("test", test)):
            (target / folder.name / split).mkdir(parents=True, exist_ok=True)
            for file in sorted((folder / split).iterdir())[:count]:
                if not (link := target / folder.name / split / file.name).exists():
                    link.symlink_to(file)
    return target


def variant(loops=3, views=8, center_loss=0.01, **head):
    """As in the paper there is no skip path, but the view network is DINOv2 and frozen."""
    usual = api.PRESETS["default"]
    return replace(
        usual,
        views=replace(usual.views, loops=loops, views=views),
        head=replace(usual.head, skip=False, **head),
        center_loss=center_loss,
        class_scores=False,
        batch=32,
    )


VARIANTS = {
    "MLVCNN 3×8": variant(),
    "MVCNN 3×8": variant(mvcnn=True),
    "no Loop Normalization": variant(loop_norm=False),
    "no center loss": variant(center_loss=0),
    "one loop": variant(loops=1),
    "four views a loop": variant(views=4),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modelnet", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    source, scratch = arguments.modelnet.resolve(), arguments.scratch
    data, tiny = (
        subset(source, scratch / "data", 10, 50, 25),
        subset(source, scratch / "tiny", 5, 10, 6),
    )
    runs = {name: (data, settings) for name, settings in VARIANTS.items()}
    runs["the paper's preset"] = tiny, replace(api.PRESETS["paper"], epochs=3, batch=4)
    for number, (name, (folder, settings)) in enumerate(runs.items()):
        workshop = api.Workshop(jobs=arguments.jobs)
        metrics = api.train_mlvcnn(
            folder, scratch / str(number), settings, up="z", workshop=workshop
        )
        print(f"{name}: mAP {metrics['map']:.1f}, accuracy {metrics['accuracy']:.1f}", flush=True)


if __name__ == "__main__":
    main()
