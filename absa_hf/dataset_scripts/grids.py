"""From rows of cells to records: the header, and the rows to skip."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from ..errors import AbsaError
from .table import RecordStream, names_reviews

# The layout of a file is told from this many of its first rows.
HEAD_ROWS = 1000

GridRows = Iterator[tuple[int, list[Any]]]
"""Cells, each row with its line or row number."""


def grid_records(rows: GridRows, delimited: Path | None) -> RecordStream:
    """The rows below the header. Titles above it and empty rows are skipped.

    `delimited` is the file of rows that were cut at a separator. There, a row wider than the header is a mistake.
    """
    rows = dropwhile(lambda row: not extent(row[1]), rows)
    if not (head := list(islice(rows, HEAD_ROWS))):
        return
    (_, headings), *below = head[_header([cells for _, cells in head]) :]
    missing = "" if delimited else None
    columns: dict[int, str] = {}
    _add_columns(columns, headings, [headings, *(cells for _, cells in below)])
    for number, cells in chain(below, rows):
        width = extent(cells)
        if delimited and width > len(headings):
            raise AbsaError(
                f"{delimited}, line {number}: {width} cells under a header of {len(headings)}. "
                "Put quotation marks around a cell that contains the separator."
            )
        # In a single column, `""` is how a blank review is told from an empty line.
        if width or (cells == [""] and len(headings) == 1):
            _add_columns(columns, headings, [cells])
            yield number, {column: cells[i] if i < len(cells) else missing for i, column in columns.items()}


def extent(cells: list[Any]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((i for i, cell in enumerate(cells, 1) if cell is not None and str(cell).strip()), default=0)


def _header(head: list[list[Any]]) -> int:
    """The index of the first row as wide as most, unless one near the top stands out by naming the reviews."""
    extents = {number: width for number, cells in enumerate(head) if (width := extent(cells))}
    counts = Counter(extents.values())
    usual = max(counts, key=lambda width: (counts[width], width))
    filled = {number: sum(extent([cell]) for cell in head[number]) for number in list(extents)[:10]}

    def stands_out(number: int) -> bool:
        """Unlike a title above it, and unlike data that says "feedback"."""
        if any(str(cell).strip().isdecimal() for cell in head[number]) or filled[number] == 1 < usual:
            return False
        is_fuller = all(count < filled[number] for above, count in filled.items() if above < number)
        follows_a_gap = number - 1 not in extents and number + 1 in extents
        if names_reviews(head[number], exactly=True):
            return is_fuller or follows_a_gap
        return is_fuller and follows_a_gap and 3 * filled[number] > 2 * usual and names_reviews(head[number])

    wide = next(number for number, width in extents.items() if width >= usual)
    return max(filter(stands_out, filled), key=filled.__getitem__, default=wide)


def _add_columns(columns: dict[int, str], headings: list[Any], rows: list[list[Any]]) -> None:
    """Give a name of its own to each place that one of the rows fills."""
    for i in sorted({i for cells in rows for i, cell in enumerate(cells) if i not in columns and extent([cell])}):
        name = str(headings[i]).strip() if extent(headings[i : i + 1]) else f"column {i + 1}"
        columns[i] = f"{name} ({i + 1})" if name in columns.values() else name
