"""One reader for each file format of the benchmarks. A reader turns a file's text into rows."""

import json
import re
from ast import literal_eval
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..schema import Row, Span, TupleDict
from ..tasks import Task, term_fields

Reader = Callable[[str, Task], Iterator[Row]]

_SENTIMENT_TAGS = {"POS": "positive", "NEG": "negative", "NEU": "neutral"}
_ACOS_SENTIMENTS = ("negative", "neutral", "positive")


def read_indexed(content: str, task: Task) -> Iterator[Row]:
    """`text####[([2], [15, 16], 'POS')]`: a term runs from its first index to its last, and `[-1]` is implicit."""
    for text, tuples in _hash_lines(content):
        yield {"text": text, "tuples": [_indexed_tuple(text, task, values) for values in tuples]}


def read_tasd(content: str, task: Task) -> Iterator[Row]:
    """`text####[('place', 'restaurant general', 'negative')]`, and ASQP's lists with the opinion at the end."""
    for text, tuples in _hash_lines(content):
        labelled = [dict(zip(("aspect", "category", "sentiment", "opinion"), one, strict=False)) for one in tuples]
        for one in labelled:
            for term in task.terms:
                one |= {term: None if one[term] == "NULL" else one[term], f"{term}_start": None, f"{term}_end": None}
        yield {"text": text, "tuples": labelled}


def read_acos(content: str, task: Task) -> Iterator[Row]:
    """`text<TAB>10,11 FOOD#QUALITY 0 13,16<TAB>...`: ends are exclusive, and `-1,-1` is implicit."""
    for line in _lines(content):
        text, *quads = line.split("\t")
        tuples = [
            {"category": category, "sentiment": _ACOS_SENTIMENTS[int(sentiment)]}
            | _term("aspect", text, *literal_eval(aspect))
            | _term("opinion", text, *literal_eval(opinion))
            for aspect, category, sentiment, opinion in map(str.split, quads)
        ]
        yield {"text": text, "tuples": tuples}


def read_v1(content: str, task: Task) -> Iterator[Row]:
    """JSON with parallel lists of `aspects` and `opinions`, whose `to` is exclusive."""
    for sentence in json.loads(content):
        text = " ".join(sentence["words"])
        tuples = [
            _term("aspect", text, aspect["from"], aspect["to"])
            | _term("opinion", text, opinion["from"], opinion["to"])
            | {"sentiment": _SENTIMENT_TAGS[aspect["polarity"]]}
            for aspect, opinion in zip(sentence["aspects"], sentence["opinions"], strict=True)
        ]
        yield {"text": text, "tuples": tuples}


def _lines(content: str) -> list[str]:
    return [line for line in content.split("\n") if line.strip()]


def _hash_lines(content: str) -> Iterator[tuple[str, list[Sequence[Any]]]]:
    for line in _lines(content):
        text, _, labels = line.rpartition("####[")
        yield text, literal_eval("[" + labels.split("####")[0])


def _indexed_tuple(text: str, task: Task, values: Sequence[Any]) -> TupleDict:
    fields: TupleDict = {}
    for element, value in zip(task.elements, values, strict=True):
        if element == "sentiment":
            fields[element] = _SENTIMENT_TAGS[value]
        else:
            fields |= _term(element, text, value[0], value[-1] + 1)
    return fields


def _term(name: str, text: str, first: int, stop: int) -> TupleDict:
    """A term from indices over `text.split()`. A negative index makes it implicit."""
    if first < 0:
        return term_fields(name, None, text)
    tokens = list(re.finditer(r"\S+", text))
    start = tokens[first].start()
    return term_fields(name, Span(start, max(start, tokens[stop - 1].end())), text)
