"""The file formats of the benchmarks. Each function turns one line, or one JSON record, into a row."""

import json
import re
from ast import literal_eval
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..schema import TERMS, Row, Span, TupleDict
from ..tasks import term_fields

Reader = Callable[[str], Iterator[Row]]

SENTIMENT_TAGS = {"POS": "positive", "NEG": "negative", "NEU": "neutral"}
_ACOS_SENTIMENTS = {"0": "negative", "1": "neutral", "2": "positive"}
_HASH_LINE = re.compile(r"(.*)####\s*(\[.*\])\s*(?:####.*)?")
ACOS_QUAD = re.compile(r"(-?\d+),(-?\d+) (\S+) (\S+) (-?\d+),(-?\d+)")


def hash_line(line: str) -> Row:
    """A text, `####`, and a Python list of tuples.

    In `([2], [15, 16], 'POS')`, a term runs from its first index to its last and `[-1]` is implicit. The opinion or
    the sentiment may be left out. In `('place', 'restaurant general', 'negative')`, which may end with an opinion,
    `NULL` is implicit.
    """
    match = _HASH_LINE.fullmatch(line)
    if not match:
        raise ValueError("it has no #### before a list")
    text = match[1]
    tuples = [_strings(one) if isinstance(one[0], str) else _indexed(text, one) for one in literal_eval(match[2])]
    return {"text": text, "tuples": tuples}


def acos_line(line: str) -> Row:
    """`text<TAB>10,11 FOOD#QUALITY 0 13,16<TAB>...`: ends are exclusive, and `-1,-1` is implicit."""
    text, *quads = line.rstrip().split("\t")
    tuples = [
        {"category": category, "sentiment": _ACOS_SENTIMENTS.get(sentiment, sentiment)}
        | _term("aspect", text, *literal_eval(aspect))
        | _term("opinion", text, *literal_eval(opinion))
        for aspect, category, sentiment, opinion in map(str.split, quads)
    ]
    return {"text": text, "tuples": tuples}


def v1_record(record: dict[str, Any]) -> Row:
    """`words`, and parallel lists of `aspects` and `opinions` whose `to` is exclusive."""
    text = " ".join(record["words"])
    tuples = [
        _term("aspect", text, aspect["from"], aspect["to"])
        | _term("opinion", text, opinion["from"], opinion["to"])
        | {"sentiment": SENTIMENT_TAGS.get(aspect["polarity"], aspect["polarity"])}
        for aspect, opinion in zip(record["aspects"], record["opinions"], strict=True)
    ]
    return {"text": text, "tuples": tuples}


def read_hash_lines(content: str) -> Iterator[Row]:
    return map(hash_line, filter(str.strip, content.split("\n")))


def read_acos(content: str) -> Iterator[Row]:
    return map(acos_line, filter(str.strip, content.split("\n")))


def read_v1(content: str) -> Iterator[Row]:
    return map(v1_record, json.loads(content))


def _strings(values: Sequence[str]) -> TupleDict:
    if len(values) not in (3, 4):
        raise ValueError("a tuple of strings is aspect, category, sentiment and perhaps opinion")
    fields: TupleDict = dict(zip(("aspect", "category", "sentiment", "opinion"), values, strict=False))
    for term in fields.keys() & TERMS:
        fields |= {term: None if fields[term] == "NULL" else fields[term], f"{term}_start": None, f"{term}_end": None}
    return fields


def _indexed(text: str, values: Sequence[Any]) -> TupleDict:
    fields: TupleDict = {}
    if isinstance(values[-1], str):
        *values, tag = values
        fields["sentiment"] = SENTIMENT_TAGS.get(tag, tag)
    for term, indices in zip(TERMS[: len(values)], values, strict=True):
        fields |= _term(term, text, indices[0], indices[-1] + 1)
    return fields


def _term(name: str, text: str, first: int, stop: int) -> TupleDict:
    """A term from indices over `text.split()`. A negative index makes it implicit."""
    if first < 0:
        return term_fields(name, None, text)
    tokens = list(re.finditer(r"\S+", text))
    if max(first + 1, stop) > len(tokens):
        raise ValueError(f"the {name} has an index beyond the text's {len(tokens)} words")
    start = tokens[first].start()
    return term_fields(name, Span(start, max(start, tokens[stop - 1].end())), text)
