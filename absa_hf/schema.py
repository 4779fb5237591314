"""Spans and sentiment tuples: the one form that every other module uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

SENTIMENTS = ("positive", "negative", "neutral")
TERMS = ("aspect", "opinion")
ELEMENTS = (*TERMS, "category", "sentiment")
# The Universal part-of-speech tags. Checkpoints depend on their order.
POS_TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)

TupleDict = dict[str, Any]
"""A tuple as users see it: its elements, the terms' character offsets and, in a prediction, a score."""

Row = Mapping[str, Any]
"""A labelled review: `{"text": ..., "tuples": [...]}`."""


def offset_fields(terms: Iterable[str] = TERMS) -> list[str]:
    return [f"{term}_{bound}" for term in terms for bound in ("start", "end")]


class Span(NamedTuple):
    """A run of characters or of words. `end` is exclusive."""

    start: int
    end: int

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end

    def gap(self, other: Span) -> int:
        return max(self.start - other.end, other.start - self.end)


@dataclass(frozen=True, slots=True)
class SentimentTuple:
    """One finding. An element is `None` where it is implicit, or not part of the task."""

    aspect: Span | None = None
    opinion: Span | None = None
    category: str | None = None
    sentiment: str | None = None
    score: float = field(default=1.0, compare=False)

    @property
    def spans(self) -> list[Span]:
        return [span for span in (self.aspect, self.opinion) if span]

    def map_spans(self, convert: Callable[[Span], Span]) -> SentimentTuple:
        return replace(
            self,
            aspect=convert(self.aspect) if self.aspect else None,
            opinion=convert(self.opinion) if self.opinion else None,
        )


Pair = tuple[Span | None, Span | None]
"""An aspect and an opinion."""


def distance(pair: Pair) -> tuple[bool, int]:
    """Of the occurrences of two repeated terms, those with the least distance are taken to be meant."""
    aspect, opinion = pair
    return (aspect.overlaps(opinion), aspect.gap(opinion)) if aspect and opinion else (False, 0)
