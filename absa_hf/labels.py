"""The `labels` tensor, through which a collator hands tuples to a model of any architecture.

Its shape is (sentences, tuples, 7). A tuple is its aspect's start and end in words, its opinion's start and end, the
indices of its category and sentiment, and 1 if it is true or 0 if it is a negative sample.
"""

from collections.abc import Sequence

import torch

from .schema import SENTIMENTS, SentimentTuple, Span

ABSENT = -1
PADDING = -100
WIDTH = 7

Verdicts = dict[SentimentTuple, bool]
"""A sentence's training tuples, each marked true or false."""


def pack_labels(batch: Sequence[Verdicts], categories: Sequence[str]) -> torch.Tensor:
    labels = torch.full((len(batch), max(map(len, batch)), WIDTH), PADDING)
    for i, verdicts in enumerate(batch):
        for j, (one, verdict) in enumerate(verdicts.items()):
            labels[i, j] = torch.tensor(
                [
                    *(one.aspect or (ABSENT, ABSENT)),
                    *(one.opinion or (ABSENT, ABSENT)),
                    ABSENT if one.category is None else categories.index(one.category),
                    ABSENT if one.sentiment is None else SENTIMENTS.index(one.sentiment),
                    verdict,
                ]
            )
    return labels


def unpack_labels(labels: torch.Tensor, categories: Sequence[str]) -> list[Verdicts]:
    def unpack(a_start: int, a_end: int, o_start: int, o_end: int, category: int, sentiment: int) -> SentimentTuple:
        return SentimentTuple(
            aspect=None if a_start == ABSENT else Span(a_start, a_end),
            opinion=None if o_start == ABSENT else Span(o_start, o_end),
            category=None if category == ABSENT else categories[category],
            sentiment=None if sentiment == ABSENT else SENTIMENTS[sentiment],
        )

    return [
        {unpack(*elements): bool(verdict) for *elements, verdict in rows if verdict != PADDING}
        for rows in labels.tolist()
    ]
