"""Labelled files of every format, read as far as texts with unchecked tuples."""

import json
from ast import literal_eval
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import AbsaError
from ..schema import ELEMENTS, Row, TupleDict, offset_fields
from .annotations import label_studio_row, semeval_row, semeval_sentences
from .checking import field_name, is_blank
from .files import read_table
from .formats import ACOS_QUAD, acos_line, hash_line, v1_record
from .problems import Problems
from .table import Table
from .text import file_lines, numbered

_FIELDS = {*ELEMENTS, *offset_fields()}


@dataclass
class Draft:
    text: str
    tuples: list[tuple[str, TupleDict]]
    """Each with the place in its file that it came from."""


def read_drafts(path: Path, problems: Problems) -> list[Draft]:
    suffix, name = path.suffix.lower(), str(path)
    if suffix in (".xml", ".gold"):
        return _drafts(semeval_sentences(path.read_bytes(), name), semeval_row, problems)
    if suffix in ("", ".txt", ".tsv"):
        lines = [(f"{name}, line {number}", line) for number, line in numbered(file_lines(path)) if line.strip()]
        if any(ACOS_QUAD.fullmatch(line.rstrip().rpartition("\t")[2]) for _, line in lines):
            return _drafts(lines, acos_line, problems)
        if suffix != ".tsv":
            if not any("####" in line for _, line in lines):
                raise AbsaError(f"{name} has no labels: in a text file, each line has them after ####.")
            return _drafts(lines, hash_line, problems)
    return table_drafts(read_table(path), problems)


def table_drafts(table: Table, problems: Problems) -> list[Draft]:
    records = [(f"{table.name}, row {number}", record) for number, record in table.records.items()]
    columns = table.columns
    if not records:
        raise AbsaError(f"{table.name} has no rows.")
    if {"annotations", "data"} <= set(columns):
        return _drafts(records, label_studio_row, problems)
    if {"words", "aspects", "opinions"} <= set(columns):
        return _drafts(records, v1_record, problems)
    tuples_column = table.column("tuples")
    if not tuples_column and "aspect" not in map(field_name, columns):
        raise AbsaError(f"{table.name} has no column `tuples` or `aspect`. Its columns are {', '.join(columns)}.")
    text_column = _text_column(table)
    if tuples_column:
        return _drafts(records, partial(_nested_row, text_column, tuples_column), problems)
    # With one tuple to a row, the rows that have the same words are one review.
    reviews: dict[str, Draft] = {}
    for draft in _drafts(records, partial(_flat_row, text_column), problems):
        reviews.setdefault(" ".join(draft.text.split()), Draft(draft.text, [])).tuples += draft.tuples
    return list(reviews.values())


def _text_column(table: Table) -> str:
    # The output of `absa predict` names its own.
    if named := next(iter(table.records.values())).get("text_column") or table.column("text"):
        return named
    others = {
        number: {column: value for column, value in record.items() if field_name(column) not in {*_FIELDS, "tuples"}}
        for number, record in table.records.items()
    }
    try:
        return Table(table.name, others).review_column()
    except AbsaError as error:
        raise AbsaError(f"Cannot tell which column of {table.name} has the reviews. Name it `text`.") from error


def _nested_row(text_column: str, tuples_column: str, record: dict[str, Any]) -> Row:
    tuples = record[tuples_column]
    if isinstance(tuples, str) and tuples.strip():
        try:
            tuples = json.loads(tuples)
        except json.JSONDecodeError:
            tuples = literal_eval(tuples)  # As pandas writes a list into a cell.
    elif hasattr(tuples, "tolist"):  # An array, as pandas reads a list from Parquet.
        tuples = tuples.tolist()
    tuples = [] if is_blank(tuples) else [tuples] if isinstance(tuples, Mapping) else tuples
    if not isinstance(tuples, list) or not all(isinstance(one, Mapping) for one in tuples):
        raise AbsaError('`tuples` must be a list of objects such as {"aspect": "soup", "sentiment": "positive"}.')
    return {"text": record[text_column], "tuples": [_fields(one) for one in tuples]}


def _flat_row(text_column: str, record: dict[str, Any]) -> Row:
    fields = _fields(record)
    return {"text": record[text_column], "tuples": [] if all(map(is_blank, fields.values())) else [fields]}


def _fields(record: Mapping[str, Any]) -> TupleDict:
    # The last one wins: `sentiment` over a synonym, and the `absa_sentiment` of `absa predict` over both.
    names = sorted(record, key=lambda name: (name.count("absa_"), name.casefold() in _FIELDS))
    return {field_name(name): record[name] for name in names if field_name(name) in _FIELDS}


def _drafts(items: Iterable[tuple[str, Any]], read: Callable[[Any], Row | None], problems: Problems) -> list[Draft]:
    drafts = []
    for place, item in items:
        with problems.at(place):
            row = read(item)
            if row is None or (is_blank(row["text"]) and not row["tuples"]):
                continue
            if is_blank(row["text"]):
                raise AbsaError("it has labels but no text. Repeat the review on each of its rows.")
            if isinstance(row["text"], list | dict):
                raise AbsaError("its text is not a string.")
            drafts.append(Draft(str(row["text"]), [(place, one) for one in row["tuples"]]))
    return drafts
