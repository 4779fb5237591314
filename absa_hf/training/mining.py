"""Seq2Path's second kind of negative sample (D2): the model's own wrong paths."""

import json
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from ..pipelines.extraction import Extractor
from ..schema import SentimentTuple, Span
from ..tokenization.examples import Example
from ..writing import whole_or_nothing

# Lower than the floor of inference, so that the verdict also learns about paths that only just miss it.
MINING_FLOOR = 4.0
NEGATIVES_PER_ROUND = 6
NEGATIVES_FILE = "negatives.json"


def mine_negatives(extractor: Extractor, examples: Sequence[Example], floor: float, is_quiet: bool) -> None:
    """Add to each example the wrong tuples that the model most believes in. Each process searches a share."""
    with (
        PartialState().split_between_processes([example.sentence for example in examples]) as share,
        tqdm(desc="Mining negatives", total=len(share), unit=" sentences", leave=False, disable=is_quiet) as bar,
    ):
        found = gather_object(replace(extractor, on_batch=bar.update).candidates(share, floor=floor, floor_verdict=0.0))
    for example, candidates in zip(examples, found, strict=True):
        wrong = [candidate for candidate in candidates if candidate not in example.gold]
        example.negatives = list(dict.fromkeys(example.negatives + wrong[:NEGATIVES_PER_ROUND]))


def save_negatives(examples: Sequence[Example], folder: Path) -> None:
    with whole_or_nothing(folder / NEGATIVES_FILE) as file:
        file.write(json.dumps([[astuple(one) for one in example.negatives] for example in examples]).encode())


def load_negatives(examples: Sequence[Example], folder: Path) -> None:
    for example, saved in zip(examples, json.loads((folder / NEGATIVES_FILE).read_text()), strict=True):
        example.negatives = [
            SentimentTuple(aspect and Span(*aspect), opinion and Span(*opinion), *labels)
            for aspect, opinion, *labels in saved
        ]
