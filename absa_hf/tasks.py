"""The five tasks: their elements, the order in which those are generated, and when two tuples overlap."""

from collections.abc import Iterable
from dataclasses import dataclass

from .errors import AbsaError
from .schema import ELEMENTS, TERMS, Row, SentimentTuple, Span, TupleDict


@dataclass(frozen=True)
class Task:
    name: str
    elements: tuple[str, ...]

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(element for element in self.elements if element in TERMS)

    def overlap(self, one: SentimentTuple, other: SentimentTuple) -> bool:
        """Table 9 of Seq2Path, whose rows are one rule: equal but for the sentiment and the bounds of one term.

        Beyond that table, an opinion cannot be about both a named aspect and an implicit one.
        """
        if (one.aspect is None) != (other.aspect is None) and one.opinion and other.opinion:
            return one.category == other.category and one.opinion.overlaps(other.opinion)
        pairs = [(getattr(one, term), getattr(other, term)) for term in self.terms]
        differing = [(a, b) for a, b in pairs if a != b]
        return (
            one.category == other.category
            and len(differing) <= 1
            and all(a and b and a.overlaps(b) for a, b in differing)
        )

    def select(self, candidates: Iterable[SentimentTuple], threshold: float) -> list[SentimentTuple]:
        """The candidates that score above the threshold. Of two that overlap, the earlier one stays."""
        kept: list[SentimentTuple] = []
        for candidate in candidates:
            if candidate.score > threshold and not any(self.overlap(candidate, other) for other in kept):
                kept.append(candidate)
        return kept

    def to_dict(self, found: SentimentTuple, text: str) -> TupleDict:
        """The user's view of a tuple whose spans are character offsets into `text`, less its score."""
        fields: TupleDict = {}
        for element in self.elements:
            value = getattr(found, element)
            fields |= term_fields(element, value, text) if element in TERMS else {element: value}
        return fields


TASKS = {
    task.name: task
    for task in (
        Task("aste", ("aspect", "opinion", "sentiment")),
        Task("aope", ("aspect", "opinion")),
        Task("uabsa", ("aspect", "sentiment")),
        Task("tasd", ("category", "aspect", "sentiment")),
        Task("acos", ("category", "aspect", "opinion", "sentiment")),
    )
}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise AbsaError(f"Unknown task {name!r}. The tasks are {', '.join(TASKS)}.")
    return TASKS[name]


def labelled_elements(tuples: Iterable[TupleDict]) -> set[str]:
    return {element for labelled in tuples for element in ELEMENTS if element in labelled}


def infer_task(rows: Iterable[Row]) -> Task:
    """The task whose elements these rows are labelled with."""
    return task_with(labelled_elements(labelled for row in rows for labelled in row["tuples"]))


def task_with(elements: set[str]) -> Task:
    for task in TASKS.values():
        if elements == set(task.elements):
            return task
    if not elements:
        raise AbsaError("The data has no labelled tuple.")
    known = "; ".join(f"{task.name}: {', '.join(task.elements)}" for task in TASKS.values())
    raise AbsaError(f"No task has just the elements {', '.join(sorted(elements))}. The tasks are {known}.")


def term_fields(name: str, span: Span | None, text: str) -> TupleDict:
    start, end = span or (None, None)
    return {name: text[start:end] if span else None, f"{name}_start": start, f"{name}_end": end}
