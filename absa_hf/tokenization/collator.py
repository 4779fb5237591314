"""Training batches, with Seq2Path's negative samples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from transformers import BatchEncoding

from ..errors import AbsaError, logger
from ..labels import Verdicts, pack_labels
from ..schema import SENTIMENTS, Row, SentimentTuple, Span
from ..tasks import get_task
from .examples import Example, LabelReport, make_examples
from .sentences import Sentence
from .tokenizer import AbsaTokenizer


@dataclass
class DataCollatorForAbsa:
    """Turns rows of `{"text": ..., "tuples": [...]}` into a model's inputs and labels, one sentence to a line.

    For a model that learns from negatives, each sentence also gets up to `swaps` fresh random swaps (the paper's D1)
    and a sample of up to `mined` of the wrong tuples that `AbsaTrainer` has mined for it (D2).
    """

    tokenizer: AbsaTokenizer
    swaps: int = 2
    mined: int = 6

    def __call__(self, rows: Sequence[Row | Example]) -> BatchEncoding:
        examples = [example for row in rows for example in self._examples(row)] or [Example(Sentence.whole(""))]
        batch = self.tokenizer([example.sentence for example in examples], padding=True, return_tensors="pt")
        batch["labels"] = pack_labels([self._verdicts(example) for example in examples], self.tokenizer.categories)
        # A model averages over sentences. Averaged over rows instead, the loss adds up under gradient accumulation.
        batch["loss_weights"] = torch.full((len(examples),), len(examples) / len(rows))
        return batch

    def swapped(self, example: Example) -> list[SentimentTuple]:
        """Fresh random swaps. A few may happen to be gold."""
        return [self._swap(example) for _ in range(self.swaps if example.sentence.words else 0)]

    def _examples(self, row: Row | Example) -> list[Example]:
        if isinstance(row, Example):
            return [row]
        if not {"text", "tuples"} <= row.keys():
            raise AbsaError("A row needs `text` and `tuples`. With Trainer, set remove_unused_columns=False.")
        report = LabelReport()
        examples = make_examples(row, self.tokenizer, report)
        for reason in report.unused:
            logger.warning_once(f"Training skips a gold tuple if {reason}. AbsaTrainer counts such tuples.")
        return examples

    def _verdicts(self, example: Example) -> Verdicts:
        negatives = []
        if self.tokenizer.uses_negatives:
            negatives += self.swapped(example)
            negatives += random.sample(example.negatives, min(self.mined, len(example.negatives)))
        return dict.fromkeys(negatives, False) | dict.fromkeys(example.gold, True)

    def _swap(self, example: Example) -> SentimentTuple:
        """A gold tuple with one element replaced. Where there is no gold, any tuple is a wrong one."""
        elements = get_task(self.tokenizer.task).elements
        if not example.gold:
            return SentimentTuple(**{element: self._other(example, element, None) for element in elements})
        gold, element = random.choice(example.gold), random.choice(elements)
        return replace(gold, **{element: self._other(example, element, getattr(gold, element))})

    def _other(self, example: Example, element: str, current: Any) -> Any:
        """Another label, or the term of another tuple, or failing that any word of the sentence."""
        labels: dict[str, Sequence[Any]] = {"sentiment": SENTIMENTS, "category": self.tokenizer.categories}
        values = labels.get(element, [getattr(gold, element) for gold in example.gold])
        others = [value for value in values if value != current]
        if others or element in labels:
            return random.choice(others or values)
        start = random.randrange(len(example.sentence.words))
        return Span(start, start + 1)
