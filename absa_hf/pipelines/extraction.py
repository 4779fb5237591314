"""The one way from reviews to tuples, which the pipeline, training and the benchmarks all take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch

from ..hardware import computing_in
from ..modeling.base import AbsaModel
from ..schema import SentimentTuple
from ..tokenization.sentences import Sentence, split_sentences
from ..tokenization.tokenizer import AbsaTokenizer

# Without a batch size, a batch takes sentences up to this many words, padding included.
_CPU_BATCH_WORDS = 1024
_ACCELERATOR_BATCH_WORDS = 4096
# A beam search keeps scores over the whole vocabulary. With more beams than this, batches shrink to bound its memory.
_BEAMS_AT_FULL_BATCH = 3

Findings = list[tuple[Sentence, Sequence[SentimentTuple]]]
"""The sentences of a review, each with its candidate tuples."""


@dataclass
class Extractor:
    model: AbsaModel
    tokenizer: AbsaTokenizer
    dtype: torch.dtype
    batch_size: int | None = None
    on_batch: Callable[[int], object] | None = None
    """Gets the number of sentences in each finished batch."""

    def review_findings(self, reviews: Sequence[str], **generate_options: Any) -> list[Findings]:
        split = [split_sentences(review) for review in reviews]
        found = iter(self.candidates([sentence for review in split for sentence in review], **generate_options))
        return [list(zip(review, islice(found, len(review)), strict=True)) for review in split]

    def candidates(self, sentences: Sequence[Sentence], **generate_options: Any) -> list[Sequence[SentimentTuple]]:
        """Each sentence's candidates, whatever their scores."""
        found: dict[int, Sequence[SentimentTuple]] = {}
        device, was_training = self.model.device, self.model.training
        beams = self.model.requested_beams(generate_options.get("num_beams"), generate_options) or 1
        if was_training:
            self.model.eval()
        try:
            for batch in self._batches(sentences, beams):
                inputs = self.tokenizer([sentences[i] for i in batch], padding=True, return_tensors="pt").to(device)
                with torch.inference_mode(), computing_in(self.dtype, device):
                    found.update(zip(batch, self.model.generate(**inputs, **generate_options).candidates, strict=True))
                if self.on_batch:
                    self.on_batch(len(batch))
        finally:
            if was_training:
                self.model.train()
        return [found[i] for i in range(len(sentences))]

    def _batches(self, sentences: Sequence[Sentence], beams: int) -> Iterator[list[int]]:
        """Indices of sentences of similar length, the longest first."""
        words = _CPU_BATCH_WORDS if self.model.device.type == "cpu" else _ACCELERATOR_BATCH_WORDS
        words = min(words, words * _BEAMS_AT_FULL_BATCH // beams)
        remaining = iter(sorted(range(len(sentences)), key=lambda i: -len(sentences[i].words)))
        for longest in remaining:
            # Short sentences count as longer, since their trees are not much smaller.
            size = self.batch_size or max(1, words // max(len(sentences[longest].words), 12))
            yield [longest, *islice(remaining, size - 1)]
