"""A tuple as a user wrote it, checked against its text and put into the package's own spelling."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import pandas

from ..errors import AbsaError
from ..schema import SENTIMENTS, Span, TupleDict
from ..tasks import Task, term_fields
from .table import name_words

_SYNONYMS = {
    "polarity": "sentiment",
    "sentiment_polarity": "sentiment",
    "target": "aspect",
    "aspect_term": "aspect",
    "opinion_term": "opinion",
    "aspect_category": "category",
}
_SENTIMENT_SPELLINGS = {spelling: name for name in SENTIMENTS for spelling in (name, name[:3])}
_IMPLICIT = {"null", "none", "(implicit)"}
_QUOTES = ("'‘’", '"“”')


def field_name(name: str) -> str:
    """`Aspect Term`, `aspect_term` and `absa_aspect` are all `aspect`."""
    spelled = "_".join(word for word in name_words(name) if word != "absa")
    return _SYNONYMS.get(spelled, spelled)


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pandas.isna(value) is True


def checked_tuple(labelled: Mapping[str, Any], text: str, task: Task) -> TupleDict:
    """The task's elements of a tuple. Raises an error that names all that is wrong with them."""
    fields: TupleDict = {}
    faults = []
    for element in task.elements:
        try:
            if element in task.terms:
                fields |= _term(labelled, element, text)
            elif is_blank(labelled.get(element)):
                raise AbsaError(f"the {element} is missing")
            else:
                label = " ".join(str(labelled[element]).split())
                fields[element] = _sentiment(label) if element == "sentiment" else label
        except AbsaError as fault:
            faults.append(str(fault))
    if faults:
        raise AbsaError(", and ".join(faults) + ".")
    return fields


def _sentiment(label: str) -> str:
    spelling = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    if spelling not in _SENTIMENT_SPELLINGS:
        raise AbsaError(f"the sentiment {label!r} is not one of {', '.join(SENTIMENTS)} (or POS, NEG, NEU)")
    return _SENTIMENT_SPELLINGS[spelling]


def _term(labelled: Mapping[str, Any], name: str, text: str) -> TupleDict:
    """The term as the text spells it, with offsets if it came with some."""
    term, span = labelled.get(name), _offsets(labelled, name)
    if is_blank(term):
        if not span or span.start == span.end:
            return term_fields(name, None, text)
        if name in labelled:
            raise AbsaError(f"the {name} is empty but has offsets; clear them too if it is implicit")
        if not 0 <= span.start < span.end <= len(text):
            raise AbsaError(f"the {name}'s offsets {span.start} to {span.end} are not within its text")
        term = text[span.start : span.end]
    term = str(term).strip()
    if term and span and span.start >= 0 and text[span.start : span.end] == term:
        return term_fields(name, span, text)
    places = _places(term, text)
    if term.casefold() in _IMPLICIT and not any(text[start:end] == term for start, end in places):
        return term_fields(name, None, text)
    if not places:
        raise AbsaError(f"the {name} {term!r} is not in its text")
    if span:
        # Tools count line ends and emoji in different ways, so offsets may be a little off. The term itself is not.
        return term_fields(name, min(places, key=lambda at: abs(at.start - span.start)), text)
    start, end = min(places, key=lambda at: (_cuts_a_word(at, text), text[at.start : at.end] != term))
    return {name: text[start:end], f"{name}_start": None, f"{name}_end": None}


def _offsets(labelled: Mapping[str, Any], name: str) -> Span | None:
    bounds = [labelled.get(f"{name}_start"), labelled.get(f"{name}_end")]
    if all(map(is_blank, bounds)):
        return None
    try:
        return Span(*(int(float(str(bound))) for bound in bounds))
    except (ValueError, OverflowError):
        raise AbsaError(f"the {name}'s offsets {bounds[0]!r} and {bounds[1]!r} are not two whole numbers") from None


def _places(term: str, text: str) -> list[Span]:
    """Where the text has the term, whatever its letter case, spaces, style of quotes and way to encode an accent."""

    def pattern(letter: str) -> str:
        forms = next((quotes for quotes in _QUOTES if letter in quotes), [letter, unicodedata.normalize("NFD", letter)])
        return f"(?:{'|'.join(map(re.escape, dict.fromkeys(forms)))})"

    letters = "".join(unicodedata.normalize("NFC", term).split())
    return [Span(*match.span()) for match in re.finditer(r"\s*".join(map(pattern, letters)), text, re.IGNORECASE)]


def _cuts_a_word(span: Span, text: str) -> bool:
    return text[span.start - 1 : span.start].isalnum() or text[span.end : span.end + 1].isalnum()
