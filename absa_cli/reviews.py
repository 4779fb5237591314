"""The input of `absa predict`: rows, and the review in each."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from absa_hf import AbsaError
from absa_hf.dataset_scripts.files import file_records
from absa_hf.dataset_scripts.table import Record, RecordStream, Table
from absa_hf.pipelines.absa import checked_review


@dataclass
class ReviewFile:
    """A file that is read afresh for each pass over it, so that it is never in memory whole."""

    path: Path
    columns: list[str]
    review_column: str

    @classmethod
    def open(cls, path: Path, column: str | None) -> Self:
        sample = Table.sample(str(path), file_records(path))
        if not sample.records:
            raise AbsaError(f"{path} has no reviews.")
        return cls(path, sample.columns, sample.review_column(column))

    def records(self) -> RecordStream:
        return file_records(self.path)

    def reviews(self) -> Iterator[str]:
        return (review_in(record, self.review_column, f"{self.path}, row {row}") for row, record in self.records())


def review_in(record: Record, column: str, place: str) -> str:
    cell = record.get(column)
    if isinstance(cell, list | dict | bytes):
        raise AbsaError(f"{place}: the review is {json.dumps(cell, default=str)[:60]}, which is not text.")
    # A spreadsheet stores the review `10` as a number. It is a review without an opinion, not a mistake.
    return checked_review(cell, f"{place}: the review") if isinstance(cell, str) else ""
