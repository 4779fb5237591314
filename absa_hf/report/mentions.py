"""Predictions from any source, checked, as reviews and a table of their mentions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import pandas

from ..dataset_scripts.files import file_records
from ..dataset_scripts.table import RecordStream, Table, listed
from ..errors import AbsaError
from ..schema import SENTIMENTS, TERMS, Row, TupleDict
from .groups import group_labels
from .names import aspect_names, opinion_name

Source: TypeAlias = str | Path | pandas.DataFrame | Iterable[Row | Iterable[TupleDict]]


@dataclass
class Predictions:
    texts: list[str]
    tuples: list[list[TupleDict]]
    by: str | None
    groups: pandas.Categorical
    """Each review's group in the column `by`. Without one, all are in the same group."""

    @cached_property
    def aspect_names(self) -> dict[str | None, str]:
        return aspect_names(one.get("aspect") for tuples in self.tuples for one in tuples)

    @cached_property
    def mentions(self) -> pandas.DataFrame:
        """A row for each tuple, with its terms under their common names."""
        rows = [
            (review, self.aspect_names[one.get("aspect")], opinion_name(one.get("opinion") or ""), one["sentiment"])
            for review, tuples in enumerate(self.tuples)
            for one in tuples
        ]
        mentions = pandas.DataFrame(rows, columns=["review", "aspect", "opinion", "sentiment"], dtype=object)
        mentions["review"] = mentions["review"].astype(int)
        return mentions.assign(group=self.groups.take(mentions["review"].to_numpy()))


def read_predictions(source: Source, by: str | None = None) -> Predictions:
    name = str(source) if isinstance(source, str | Path) else "The predictions"
    texts, tuples, cells = [], [], []
    columns: dict[str, None] = {}
    for row, record in _records(source):
        if not record.keys() <= columns.keys():
            columns |= dict.fromkeys(record)
            group_column = by and Table(name, {row: columns}).column(by)
        text = record.get(str(record.get("text_column", "text")))
        texts.append(text if isinstance(text, str) else "")
        tuples.append(checked_tuples(record.get("tuples"), f"{name}, row {row}"))
        cells.append(record.get(group_column) if group_column else None)
    if not texts and isinstance(source, str | Path):
        raise AbsaError(f"{name} has no reviews.")
    if by and texts and not group_column:
        own = (column for column in columns if column not in ("tuples", "text_column"))
        raise AbsaError(f"{name}: there is no column {by!r}. The columns are {listed(own) or 'none'}.")
    return Predictions(texts, tuples, by and (group_column if texts else by), group_labels(cells, by or ""))


def checked_tuples(tuples: Any, place: str) -> list[TupleDict]:
    tuples = tuples.tolist() if hasattr(tuples, "tolist") else tuples  # As pandas reads a list from Parquet.
    if not isinstance(tuples, list) or not all(isinstance(one, Mapping) for one in tuples):
        raise AbsaError(f"{place} has no list of tuples. `absa predict INPUT --output found.jsonl` writes those.")
    for one in tuples:
        if one.get("sentiment") not in SENTIMENTS:
            raise AbsaError(f"{place}: a tuple's sentiment is {one.get('sentiment')!r}, not {listed(SENTIMENTS)}.")
        if not all(isinstance(one.get(term), str | None) for term in TERMS):
            raise AbsaError(f"{place}: a tuple's aspect and opinion must be text or null.")
    return tuples


def _records(source: Source) -> RecordStream:
    if isinstance(source, str | Path):
        return file_records(Path(source))
    rows = source.to_dict("records") if isinstance(source, pandas.DataFrame) else source
    return enumerate(map(_record, rows))


def _record(row: Any) -> dict[str, Any]:
    return dict(row) if isinstance(row, Mapping) else {"tuples": row}
