"""Rows under named columns, and which of the columns holds the reviews."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from ..errors import AbsaError

REVIEW_NAMES = {"text", "review", "reviews", "sentence", "comment", "comments", "body", "content", "feedback"}
_REPLY_WORDS = {"reply", "owner", "seller", "merchant"}
SAMPLE_ROWS = 200

Record = dict[str, Any]
RecordStream = Iterator[tuple[int, Record]]
"""Rows, each with its line or row number in the file."""


@dataclass
class Table:
    name: str
    records: dict[int, Record]

    @classmethod
    def sample(cls, name: str, records: RecordStream) -> Self:
        """Enough of the rows to show every column, and what its filled cells are like."""
        kept: dict[int, Record] = {}
        seen: Counter[tuple[str, bool]] = Counter()
        for number, record in records:
            kinds = [(column, isinstance(cell, str) and bool(cell.strip())) for column, cell in record.items()]
            if not kept or any(seen[kind] < SAMPLE_ROWS for kind in kinds):
                seen.update(kinds)
                kept[number] = record
        return cls(name, kept)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for record in self.records.values() for column in record))

    def column(self, name: str) -> str | None:
        """The column with this name, in any letter case or spacing."""
        columns = self.columns
        alike = (column for column in columns if name_words(column) == name_words(name))
        return name if name in columns else next(alike, None)

    def review_column(self, wanted: str | None = None) -> str:
        """The wanted column, or the only one that is named like reviews, or the only one that reads like them."""
        columns = self.columns
        if wanted is not None:
            if (found := self.column(wanted)) is None:
                raise AbsaError(f"{self.name} has no column {wanted!r}. Its columns are {listed(columns)}.")
            return found
        words = {column: self._mean_words(column) for column in columns}
        wordy = [column for column in columns if words[column] >= 3]
        # A name does not decide for a column of single words, such as `Feedback` with Positive and Negative.
        named = [column for column in columns if _is_review_name(column) and words[column] > (1.2 if wordy else 0)]
        candidates = named or wordy or columns
        if len(candidates) != 1:
            raise AbsaError(f"The reviews in {self.name} could be in {listed(candidates)}. Choose one with --column.")
        most_words = 1 if len(columns) == 1 or any(map(str.isdecimal, columns)) else 3
        is_a_review = len(candidates[0].split()) > most_words or candidates[0].endswith((".", "!"))
        if is_a_review and not _is_review_name(candidates[0]):
            raise AbsaError(
                f"{self.name} seems to have no header: its first row has {candidates[0][:60]!r}. "
                "Add a header or, if that is one, name it with --column."
            )
        return candidates[0]

    def _mean_words(self, column: str) -> float:
        cells = [record[column] for record in self.records.values() if isinstance(record.get(column), str)]
        counts = [len(re.findall(r"[^\W\d_]+", cell[:1000])) for cell in cells if cell.strip()][:SAMPLE_ROWS]
        return fmean(counts or [0])


def name_words(name: str) -> list[str]:
    """`Review Text`, `review_text` and `reviewText` have the same words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_reviews(headings: Iterable[Any], exactly: bool = False) -> bool:
    longest = 1 if exactly else 3
    return any(_is_review_name(name) and len(name_words(name)) <= longest for name in map(str, headings))


def _is_review_name(heading: str) -> bool:
    words = name_words(heading)
    return bool(words) and words[-1] in REVIEW_NAMES and not _REPLY_WORDS.intersection(words)


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
