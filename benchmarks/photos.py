"""How often a photograph finds an asset that has its name, of those for which there is one."""

import argparse
from pathlib import Path

from lookalike.core.index.spelling import split_words
from lookalike.headless import api

SHOWN = 5
ON_A_SHEET = 12


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("photos", type=Path, help="a folder of pictures named for what they show")
    parser.add_argument("--sheet", type=Path, help="draw some of the answers")
    arguments = parser.parse_args()
    names = [set(split_words(asset.name)) for asset in api.list_tags(arguments.index)]

    def fits(photo, words):
        return {word for word in split_words(photo.stem) if not word.isdigit()} <= set(words)

    photos = sorted(arguments.photos.rglob("*.png")) + sorted(arguments.photos.rglob("*.jpg"))
    photos = [photo for photo in photos if any(fits(photo, words) for words in names)]
    with api.Searcher(arguments.index) as searcher:
        answers = list(searcher.search(photos, SHOWN, fold=True))
        hits = [
            [fits(one.query, split_words(match.name)) for match in one.results] for one in answers
        ]
        first, anywhere = (sum(any(row[:depth]) for row in hits) for depth in (1, SHOWN))
        print(f"{len(photos)} photographs: {first} first, {anywhere} in the first {SHOWN}")
        if arguments.sheet:
            searcher.save_sheet(answers[:: -(-len(answers) // ON_A_SHEET)], arguments.sheet)


if __name__ == "__main__":
    main()
