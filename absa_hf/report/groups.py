"""The groups that a column puts reviews in: its values or, if those are dates, their months."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas
from dateutil import parser

from ..errors import AbsaError
from .names import tidy

BLANK, OTHERS = "(blank)", "(others)"
MOST_GROUPS = 60
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NUMERIC_DATE = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(?:\d{4}|\d\d)(?![\d.])")
_OTHER_DATE = re.compile(
    rf"\d{{4}}([/.-])\d\d?\1\d|\d{{4}}-\d\d$|{_MONTH}[ -]\d{{4}}$"
    rf"|(?:\w+, )?(?:\d\d?\w{{0,2}}[ -]{_MONTH}|{_MONTH} \d\d?\w{{0,2}}),?[ -]\d\d",
    re.IGNORECASE,
)
# Unlike a date with dots, a version is not padded: 2.14.10, against 02.10.14.
_VERSION = re.compile(r"(?!\d\d+\.\d\d\.\d\d)\d+\.\d+\.\d\d?\b")
_EPOCH = re.compile(r"1\d{9}(?:\d{3})?")
_SPREADSHEET_DAY = re.compile(r"[345]\d{4}(?:\.\d+)?")
# A column is one of dates or of numbers in spite of a few cells such as N/A.
_LEAST_SHARE = 0.6


def group_labels(cells: Sequence[Any], column: str) -> pandas.Categorical:
    """Each cell's group. Months and numbers are ordered by value, and names by how many reviews they have."""
    labels = [_label(cell) for cell in cells]
    counts = Counter(label for label in labels if label != BLANK)

    def are_most(values: Iterable[str]) -> bool:
        return sum(counts[value] for value in values) > _LEAST_SHARE * counts.total()

    groups = {label: label for label, _ in counts.most_common(MOST_GROUPS)}
    numbers = pandas.to_numeric(pandas.Series(groups, dtype=object), errors="coerce").sort_values(kind="stable")
    if are_most(months := _months(counts, column)):
        groups, order = months, sorted(set(months.values()))
    else:
        order = list(numbers.index if are_most(numbers.dropna().index) else groups)
    labels = [groups.get(label, BLANK if label == BLANK else OTHERS) for label in labels]
    return pandas.Categorical(labels, [*dict.fromkeys([*order, *sorted({OTHERS, BLANK} & {*labels}, reverse=True)])])


def _label(cell: Any) -> str:
    if pandas.isna(cell) is True:
        return BLANK
    return tidy(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)) or BLANK


def _months(values: Collection[str], column: str) -> dict[str, str]:
    """The month of each value that is a date."""
    is_named_so = re.search("date|time", column, re.IGNORECASE)
    if not is_named_so and ("version" in column.casefold() or any(map(_VERSION.match, values))):
        return {}
    numeric = {value: match for value in values if (match := _NUMERIC_DATE.match(value))}
    day_first, month_first = (any(int(match[part]) > 12 for match in numeric.values()) for part in (1, 3))
    unclear = [value for value, match in numeric.items() if int(match[1]) != int(match[3])]
    if unclear and day_first == month_first and len(numeric) > _LEAST_SHARE * len(values):
        raise AbsaError(
            f"In the column {column!r}, {unclear[0]} could have the day or the month first. Write dates as 2024-01-31."
        )
    dates = {}
    for value in values:
        if is_named_so and _EPOCH.fullmatch(value):
            dates[value] = datetime.fromtimestamp(int(value[:10]), UTC)
        elif is_named_so and _SPREADSHEET_DAY.fullmatch(value):
            dates[value] = datetime(1899, 12, 30) + timedelta(float(value))
        elif value in numeric or _OTHER_DATE.match(value):
            with suppress(ValueError, OverflowError):
                dates[value] = parser.parse(value, dayfirst=day_first and value in numeric, ignoretz=True)
    return {value: f"{date:%Y-%m}" for value, date in dates.items()}
