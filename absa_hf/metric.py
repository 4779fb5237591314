"""Exact-match precision, recall and F1 over tuples."""

from collections.abc import Hashable, Sequence
from pathlib import Path

from .errors import AbsaError
from .schema import ELEMENTS, TERMS, TupleDict
from .tasks import labelled_elements

METRIC_PATH = str(Path(__file__).parent / "hub" / "absa_f1.py")
"""The same metric for `evaluate.load`."""


def score_tuples(
    predictions: Sequence[Sequence[TupleDict]], references: Sequence[Sequence[TupleDict]]
) -> dict[str, float]:
    """Micro-averaged `precision`, `recall` and `f1`, from 0 to 100, given one list of tuples per text.

    A prediction is right if it equals a reference in every element that the references have. Terms are compared by
    span or, if a reference gives a term without its position, by text less its spaces. A repeated tuple counts once.
    """
    if len(predictions) != len(references):
        raise AbsaError(f"There are predictions for {len(predictions)} texts and references for {len(references)}.")
    gold = [reference for row in references for reference in row]
    elements = sorted(labelled_elements(gold) or ELEMENTS)
    by_text = any(one.get(term) is not None and one.get(f"{term}_start") is None for one in gold for term in TERMS)

    def value(one: TupleDict, element: str) -> Hashable:
        if element not in TERMS:
            return one.get(element)
        if by_text:
            return one.get(element) and "".join(one[element].split())
        return one.get(f"{element}_start"), one.get(f"{element}_end")

    def keys(rows: Sequence[Sequence[TupleDict]]) -> set[Hashable]:
        return {(i, *(value(one, element) for element in elements)) for i, row in enumerate(rows) for one in row}

    predicted, expected = keys(predictions), keys(references)
    right = len(predicted & expected)
    return {
        "precision": 100 * right / max(len(predicted), 1),
        "recall": 100 * right / max(len(expected), 1),
        "f1": 200 * right / max(len(predicted) + len(expected), 1),
    }
