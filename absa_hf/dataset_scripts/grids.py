"""From delimited text or a sheet to records: the separator, the header, and the rows to skip."""

import csv
import io
import re
from collections import Counter
from statistics import median_high
from typing import Any

from ..errors import AbsaError
from .table import REVIEW_NAMES, SAMPLE_ROWS, Records, names_reviews

Grid = dict[int, list[Any]]
"""Cells by their line or row number."""


def delimited_records(text: str, name: str) -> Records:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    if hint := re.match(r"sep=(.)(?=[\r\n])", text):  # Excel's way to name the separator.
        text, separators = text[hint.end() :], hint[1]
    else:
        separators = "\t,;|" if name.lower().endswith(".tsv") else ",;\t|"
    separator = max(separators, key=lambda separator: _regularity(text, separator))
    try:
        grid = _grid(text, name, delimiter=separator, strict=True)
    except AbsaError:
        if separator != "\t":
            raise
        grid = _grid(text, name, delimiter=separator, quoting=csv.QUOTE_NONE)  # In such a file, quotes are just text.
    first = next((cells for cells in grid.values() if _extent(cells)), [])
    if len(first) == 1 and _is_one_column(first[0], grid):
        # Under a single heading, a separator can only be part of the review.
        grid = {number: [separator.join(cells)] for number, cells in grid.items() if cells}
    elif len(first) > 1 and all(cell.startswith(" ") for cell in first[1:]):
        grid = _grid(text, name, delimiter=separator, skipinitialspace=True)
    return grid_records(grid, name)


def grid_records(grid: Grid, name: str) -> Records:
    """The rows below the header, which is the first row as wide as most. Titles above it and empty rows are skipped."""
    extents = {number: extent for number, cells in grid.items() if (extent := _extent(cells))}
    if not extents:
        return {}
    counts = Counter(extents.values())
    usual = max(counts, key=lambda extent: (counts[extent], extent))
    wide = [number for number, extent in extents.items() if extent >= usual]
    named = (number for number in list(extents)[:10] if _is_header(number, grid, extents))
    header = next(named, wide[0]) if not names_reviews(grid[wide[0]]) else wide[0]
    # In a single column, `""` is how a blank review is told from an empty line.
    blank = [""] if len(grid[header]) == 1 else None
    below = {n: cells for n, cells in grid.items() if n > header and (n in extents or cells == blank)}
    for number in below:
        if extents.get(number, 0) > len(grid[header]):
            raise AbsaError(
                f"{name}, line {number}: {extents[number]} cells under a header of {len(grid[header])}. "
                "Put quotation marks around a cell that contains the separator."
            )
    columns: dict[str, int] = {}
    for i, heading in enumerate(grid[header]):
        title = str("" if heading is None else heading).strip()
        if title or any(_extent(cells[i : i + 1]) for cells in below.values()):
            column = title or f"column {i + 1}"
            columns[f"{column} ({i + 1})" if column in columns else column] = i
    return {
        number: {column: cells[i] if i < len(cells) else "" for column, i in columns.items()}
        for number, cells in below.items()
    }


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells, if that is more than one."""
    rows = csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(cells) for cells, _ in zip(rows, range(SAMPLE_ROWS), strict=False) if len(cells) > 1)
    return max(widths.values(), default=0)


def _grid(text: str, name: str, **dialect: Any) -> Grid:
    reader = csv.reader(io.StringIO(text, newline=""), **dialect)
    grid, line = {}, 1
    try:
        for cells in reader:
            grid[line], line = cells, reader.line_num + 1
    except csv.Error as error:
        raise AbsaError(
            f'{name}, line {line}: a quotation mark is misplaced or never closed. Inside a quoted cell, write it as "".'
        ) from error
    return grid


def _is_header(number: int, grid: Grid, extents: dict[int, int]) -> bool:
    """Whether a row names a review column and is set off from any rows above, unlike data that says "feedback"."""
    is_wider = all(extent < extents[number] for above, extent in extents.items() if above < number)
    follows_a_gap = number - 1 not in extents and number + 1 in extents
    has_number = any(str(cell).strip().isdecimal() for cell in grid[number])
    return names_reviews(grid[number], exactly=True) and (is_wider or (follows_a_gap and not has_number))


def _is_one_column(heading: str, grid: Grid) -> bool:
    """Whether a lone first cell is the only heading, and not a title above the header."""
    rows = [cells for cells in grid.values() if _extent(cells)]
    if any(len(cells) > 1 and names_reviews(cells, exactly=True) for cells in rows[1:10]):
        return False
    return heading.strip().casefold() in REVIEW_NAMES or median_high(map(len, rows)) == 1


def _extent(cells: list[Any]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((i for i, cell in enumerate(cells, 1) if cell is not None and str(cell).strip()), default=0)
