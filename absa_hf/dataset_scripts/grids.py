"""From delimited text or a sheet to records: the separator, the header, and the rows to skip."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from statistics import median_high
from typing import Any

from ..errors import AbsaError
from .table import REVIEW_NAMES, SAMPLE_ROWS, RecordStream, names_reviews
from .text import file_lines

# The layout of a file is told from this many of its first lines.
_HEAD = 1000
_LONGEST_CELL = 2**31 - 1

GridRows = Iterator[tuple[int, list[Any]]]
"""Cells, each row with its line or row number."""
Grid = dict[int, list[Any]]


def delimited_records(path: Path) -> RecordStream:
    csv.field_size_limit(_LONGEST_CELL)
    head = list(islice(file_lines(path), _HEAD))
    hint = re.fullmatch(r"sep=(.)[\r\n]+", "".join(head[:1]))  # Excel's way to name the separator.
    separators = hint[1] if hint else "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    separator = max(separators, key=lambda separator: _regularity(head, separator))
    dialect: dict[str, Any] = {"delimiter": separator, "strict": True}

    def rows() -> GridRows:
        return islice(_rows(path, dialect), bool(hint), None)

    if separator == "\t":
        try:
            deque(rows(), maxlen=0)
        except AbsaError:
            dialect["quoting"] = csv.QUOTE_NONE  # In such a file, quotes are just text.
    filled = list(islice((cells for _, cells in rows() if _extent(cells)), _HEAD))
    if filled and _is_one_column(filled):
        # Under a single heading, a separator can only be part of the review.
        return grid_records(((number, [separator.join(cells)]) for number, cells in rows() if cells), path)
    if filled and len(filled[0]) > 1 and all(cell.startswith(" ") for cell in filled[0][1:]):
        dialect["skipinitialspace"] = True
    return grid_records(rows(), path)


def grid_records(rows: GridRows, delimited: Path | None) -> RecordStream:
    """The rows below the header. Titles above it and empty rows are skipped.

    `delimited` is the file of rows that were cut at a separator. There, a row wider than the header is a mistake.
    """
    rows = dropwhile(lambda row: not _extent(row[1]), rows)
    if not (head := dict(islice(rows, _HEAD))):
        return
    header, missing = _header(head), "" if delimited else None
    headings = head[header]
    below = [(number, cells) for number, cells in head.items() if number > header]
    columns: dict[int, str] = {}
    _add_columns(columns, headings, [headings, *(cells for _, cells in below)])
    for number, cells in chain(below, rows):
        extent = _extent(cells)
        if delimited and extent > len(headings):
            raise AbsaError(
                f"{delimited}, line {number}: {extent} cells under a header of {len(headings)}. "
                "Put quotation marks around a cell that contains the separator."
            )
        # In a single column, `""` is how a blank review is told from an empty line.
        if extent or (cells == [""] and len(headings) == 1):
            _add_columns(columns, headings, [cells])
            yield number, {column: cells[i] if i < len(cells) else missing for i, column in columns.items()}


def _header(head: Grid) -> int:
    """The first row as wide as most, unless one near the top stands out by naming the reviews."""
    extents = {number: extent for number, cells in head.items() if (extent := _extent(cells))}
    counts = Counter(extents.values())
    usual = max(counts, key=lambda extent: (counts[extent], extent))
    wide = next(number for number, extent in extents.items() if extent >= usual)
    named = (number for number in list(extents)[:10] if _is_header(number, head, extents))
    return wide if names_reviews(head[wide]) else next(named, wide)


def _add_columns(columns: dict[int, str], headings: list[Any], rows: list[list[Any]]) -> None:
    """Give a name of its own to each place that one of the rows fills."""
    for i in sorted({i for cells in rows for i, cell in enumerate(cells) if i not in columns and _extent([cell])}):
        name = str(headings[i]).strip() if _extent(headings[i : i + 1]) else f"column {i + 1}"
        columns[i] = f"{name} ({i + 1})" if name in columns.values() else name


def _regularity(lines: list[str], separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells, if that is more than one."""
    rows = islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS)
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)


def _rows(path: Path, dialect: dict[str, Any]) -> GridRows:
    reader, line = csv.reader(file_lines(path), **dialect), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise AbsaError(
            f'{path}, line {line}: a quotation mark is misplaced or never closed. Inside a quoted cell, write it as "".'
        ) from error


def _is_header(number: int, grid: Grid, extents: dict[int, int]) -> bool:
    """Whether a row names a review column and is set off from any rows above, unlike data that says "feedback"."""
    is_wider = all(extent < extents[number] for above, extent in extents.items() if above < number)
    follows_a_gap = number - 1 not in extents and number + 1 in extents
    has_number = any(str(cell).strip().isdecimal() for cell in grid[number])
    return names_reviews(grid[number], exactly=True) and (is_wider or (follows_a_gap and not has_number))


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether the first row is the only heading, and not a title above the header."""
    usual = median_high(map(len, rows))
    if len(rows[0]) > 1 or any(len(cells) == usual > 1 and names_reviews(cells, exactly=True) for cells in rows[1:10]):
        return False
    return usual == 1 or rows[0][0].strip().casefold() in REVIEW_NAMES


def _extent(cells: list[Any]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((i for i, cell in enumerate(cells, 1) if cell is not None and str(cell).strip()), default=0)
