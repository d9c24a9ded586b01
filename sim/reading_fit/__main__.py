"""Fits the page reader's weights on labelled pages, and cross-validates them over shops."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from lowtide.ids import digest
from lowtide.reading import Hints, scoring
from lowtide.reading.hints import hints_for
from lowtide.reading.product import read_page
from lowtide.reading.reader import parse
from lowtide.reading.scoring.captions import CaptionModel
from lowtide.reading.scoring.scorer import Weights
from lowtide.urls import host_of
from sim.reading_fit.captions import fit_captions, written_captions
from sim.reading_fit.examples import Example, invented_examples, saved_examples
from sim.reading_fit.fitting import fit_features
from sim.reading_knockouts import without_metadata
from sim.reading_score import LabelledPage, Score, labelled_pages

_FOLDS = 5

Saved = list[tuple[LabelledPage, bytes]]


def _fold_of(shop: str) -> int:
    return int(digest(shop, 4), 16) % _FOLDS


def _cross_validated(
    pages: Saved, examples: list[Example], captions: CaptionModel
) -> Iterator[tuple[str, Score]]:
    """Each page is read with weights that were fitted without its shop."""
    scores: dict[str, Score] = defaultdict(Score)
    for fold in range(_FOLDS):
        others = [each for each in examples if not each.shop or _fold_of(each.shop) != fold]
        weights = Weights(fit_features(others), captions)
        for label, body in pages:
            if _fold_of(label.shop) != fold:
                continue
            forms = {"category pages" if label.products else "as saved": body}
            if not label.products and hints_for(host_of(label.url)) == Hints():
                forms["without metadata"] = without_metadata(body)
            for name, html in forms.items():
                scores[name].add(label, read_page(parse(html, label.url), weights))
    yield from sorted(scores.items())


@click.command(help=__doc__)
@click.argument(
    "folders",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option("--check", is_flag=True, help="Cross-validate, in five folds.")
@click.option("--write", is_flag=True, help="Replace the weights that the reader uses.")
@click.option("--mistakes", is_flag=True, help="List the pages that were misread.")
def main(folders: tuple[Path, ...], check: bool, write: bool, mistakes: bool) -> None:
    if not (check or write):
        raise click.UsageError("Give --check, --write or both.")
    pages = [
        each for folder in folders for each in labelled_pages(folder) if not each[0].is_invented
    ]
    captions = fit_captions(written_captions())
    examples = list(invented_examples(captions))
    examples += [each for label, body in pages for each in saved_examples(label, body, captions)]
    for name, score in _cross_validated(pages, examples, captions) if check else ():
        click.echo(f"{name}: {score}")
        for mistake in score.mistakes if mistakes else ():
            click.echo(f"  {mistake}")
    if write:
        fitted = msgspec.to_builtins(
            Weights(fit_features(examples), captions), order="deterministic"
        )
        path = Path(scoring.__file__).with_name("weights.json")
        path.write_text(json.dumps(fitted, ensure_ascii=False, indent=0) + "\n", "utf-8")
        click.echo(f"Wrote {path}. Raise READER_VERSION.")


if __name__ == "__main__":
    main()
