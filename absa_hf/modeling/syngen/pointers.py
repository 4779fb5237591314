"""SynGen's output sequence, and the processor that keeps it well formed.

A sentence of n words has n + 5 ids, as in equation 14: the start, the end, the three sentiments, then one pointer per
word. A tuple is the first and last word of each term, then its sentiment. Tuples follow one another in text order.
"""

from collections.abc import Iterable, Sequence
from math import exp

import torch
from transformers import LogitsProcessor

from ...schema import SENTIMENTS, SentimentTuple, Span
from ...tasks import Task, get_task
from .configuration import SynGenConfig

START, END = 0, 1
FIRST_SENTIMENT = 2
FIRST_WORD = FIRST_SENTIMENT + len(SENTIMENTS)

# Only a model that has lost its way comes near this many tuples for each word, and it has to stop somewhere.
_TUPLES_PER_WORD = 4


def tuple_length(task: Task) -> int:
    return len(task.elements) + len(task.terms)


def write_pointers(task: Task, tuples: Iterable[SentimentTuple]) -> list[int]:
    ids = [START]
    for one in sorted(tuples, key=lambda one: ([span.start for span in one.spans], one.spans, one.sentiment)):
        for span in one.spans:
            ids += FIRST_WORD + span.start, FIRST_WORD + span.end - 1
        if "sentiment" in task.elements:
            ids.append(FIRST_SENTIMENT + SENTIMENTS.index(one.sentiment))
    return [*ids, END]


def read_pointers(task: Task, ids: Sequence[int], log_probs: Sequence[float]) -> list[SentimentTuple]:
    """The tuples in a sequence that lacks its start, the most probable first. A score is the product over its steps."""
    length = tuple_length(task)
    stop = ids.index(END) if END in ids else len(ids)
    tuples = []
    for at in range(0, stop - length + 1, length):
        words = [pointer - FIRST_WORD for pointer in ids[at : at + 2 * len(task.terms)]]
        spans = dict(zip(task.terms, map(Span, words[::2], (last + 1 for last in words[1::2])), strict=True))
        sentiment = SENTIMENTS[ids[at + length - 1] - FIRST_SENTIMENT] if "sentiment" in task.elements else None
        score = exp(sum(log_probs[at : at + length]))
        tuples.append(SentimentTuple(spans["aspect"], spans.get("opinion"), None, sentiment, score))
    return sorted(tuples, key=lambda one: -one.score)


class PointerLogitsProcessor(LogitsProcessor):
    """Allows only well-formed tuples, and normalises over what it allows.

    A term ends at or after its start, a sentiment stands only in its place, and the sequence ends only between tuples.
    It must end after a tuple that repeats an earlier one. Takes the `word_index` that the tokenizer made of the batch.
    """

    def __init__(self, config: SynGenConfig, word_index: torch.Tensor) -> None:
        self.task = get_task(config.task)
        self.length = tuple_length(self.task)
        self.words = word_index.amax(1)
        self.most_tuples = (self.words * _TUPLES_PER_WORD).clamp(
            max=(config.max_position_embeddings - 2) // self.length
        )

    @property
    def longest_output(self) -> int:
        return int(self.most_tuples.max()) * self.length + 1

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        beams = len(input_ids) // len(self.words)
        done, place = divmod(input_ids.shape[1] - 1, self.length)
        ids = torch.arange(scores.shape[1], device=scores.device)
        allowed = (ids >= FIRST_WORD) & (ids < FIRST_WORD + self.words.repeat_interleave(beams)[:, None])
        if place == 0:
            tuples = input_ids[:, 1:].view(len(input_ids), done, self.length)
            has_repeated = (tuples[:, :-1] == tuples[:, -1:]).all(2).any(1)
            may_go_on = ~has_repeated & (done < self.most_tuples.repeat_interleave(beams))
            allowed = (allowed & may_go_on[:, None]) | (ids == END)
        elif place == 2 * len(self.task.terms):
            allowed = ((ids >= FIRST_SENTIMENT) & (ids < FIRST_WORD)).expand_as(scores)
        elif place % 2:
            allowed &= ids >= input_ids[:, -1:]
        # A row with nothing allowed is one that the search has finished or given up.
        return scores.masked_fill(~allowed, -torch.inf).log_softmax(-1).nan_to_num(nan=-torch.inf, neginf=-torch.inf)
