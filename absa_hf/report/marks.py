"""A review cut into plain and marked stretches, for a notebook and for the report."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, TypeGuard

from ..schema import TERMS, TupleDict
from .mentions import checked_tuples

_TINTS = {"positive": "#c4e8dc", "negative": "#fbd5c8", "neutral": "#e2e5ea"}


class Stretch(NamedTuple):
    text: str
    role: str | None
    """`aspect`, `opinion`, or `None` for plain text."""
    tuples: list[TupleDict]

    @property
    def sentiment(self) -> str:
        """Neutral where its tuples disagree."""
        sentiments = {one["sentiment"] for one in self.tuples}
        return sentiments.pop() if len(sentiments) == 1 else "neutral"


class Html(str):
    """Markup that a notebook displays."""

    def _repr_html_(self) -> str:
        return str(self)


def highlight(review: str, tuples: Sequence[TupleDict]) -> Html:
    """A review as HTML, with its opinions tinted by sentiment and its aspects in bold as well."""
    parts, review = [], review if isinstance(review, str) else ""
    for stretch in stretches(review, checked_tuples(list(tuples), "The review")):
        text = escape(stretch.text)
        if stretch.role:
            weight = "bold" if stretch.role == "aspect" else "normal"
            style = f"background:{_TINTS[stretch.sentiment]};color:#17202a;font-weight:{weight};border-radius:3px"
            text = f'<mark title="{stretch.sentiment} {stretch.role}" style="{style}">{text}</mark>'
        parts.append(text)
    # The classes keep Jupyter from reading the text between two prices in dollars as a formula.
    return Html(f'<div class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{"".join(parts)}</div>')


def stretches(review: str, tuples: Sequence[TupleDict]) -> Iterator[Stretch]:
    """The whole review, in order. Terms may overlap. One whose offsets do not fit the review is not marked."""
    # pandas makes floats of offsets if some are missing.
    starts = ((int(at), term, one) for one in tuples for term in TERMS if _is_offset(at := one.get(f"{term}_start")))
    waiting = [
        (at, at + len(one[term]), term, one)
        for at, term, one in starts
        if one.get(term) and review.startswith(one[term], at)
    ]
    cuts = sorted({0, len(review), *(bound for span in waiting for bound in span[:2])})
    waiting.sort(key=lambda span: -span[0])
    covering: list[tuple[int, int, str, TupleDict]] = []
    for start, end in pairwise(cuts):
        while waiting and waiting[-1][0] <= start:
            covering.append(waiting.pop())
        covering = [span for span in covering if span[1] > start]
        role = min((term for _, _, term, _ in covering), default=None)
        yield Stretch(review[start:end], role, [one for *_, one in covering])


def _is_offset(value: Any) -> TypeGuard[float]:
    return isinstance(value, Real) and 0 <= float(value) < float("inf")
