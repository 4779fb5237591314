"""From delimited text to rows of cells: the separator, and what quotation marks mean."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

from ..errors import AbsaError
from .grids import HEAD_ROWS, GridRows, extent, grid_records
from .table import SAMPLE_ROWS, RecordStream, names_reviews
from .text import file_lines

_LONGEST_CELL = 2**31 - 1


def delimited_records(path: Path) -> RecordStream:
    head = _head(path)
    hint = re.fullmatch(r"sep=(.)[\r\n]+", "".join(head[:1]))  # Excel's way to name the separator.
    separators = hint[1] if hint else ",;\t|" if path.suffix.lower() == ".csv" else "\t,;|"
    separator = max(separators, key=lambda separator: _regularity(head, separator))
    dialect: dict[str, Any] = {"delimiter": separator, "strict": True}
    if separator == "\t" and _quotes_are_text(path):
        dialect["quoting"] = csv.QUOTE_NONE

    def rows() -> GridRows:
        return islice(_rows(path, dialect), bool(hint), None)

    filled = list(islice((cells for _, cells in rows() if extent(cells)), HEAD_ROWS))
    if filled and _is_one_column(filled):
        # Under a single heading, a separator can only be part of the review.
        return grid_records(((number, cells and [separator.join(cells)]) for number, cells in rows()), path)
    if filled and len(filled[0]) > 1 and all(cell.startswith(" ") for cell in filled[0][1:]):
        dialect |= {"skipinitialspace": True, "strict": False}
    return grid_records(rows(), path)


def is_tab_separated(path: Path) -> bool:
    """Whether tabs cut nearly all of the first rows into several cells, which a list of reviews would not be."""
    rows = [cells for cells in islice(csv.reader(_head(path), delimiter="\t"), SAMPLE_ROWS) if extent(cells)]
    return len(rows) > 1 and sum(len(cells) > 1 for cells in rows) > 0.9 * len(rows) and max(map(extent, rows)) > 1


def _head(path: Path) -> list[str]:
    csv.field_size_limit(_LONGEST_CELL)
    return list(islice(file_lines(path), HEAD_ROWS))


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


def _quotes_are_text(path: Path) -> bool:
    """Whether each line of a TSV is a whole row, which would be lost if its quotation marks were obeyed."""
    tabs = Counter(line.count("\t") for line in file_lines(path) if line.strip())
    if len(tabs) > 1:
        return False
    try:
        rows = sum(bool("".join(cells).strip()) for _, cells in _rows(path, {"delimiter": "\t", "strict": True}))
    except AbsaError:
        return True
    return 0 not in tabs and rows < tabs.total()


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether the first row is the only heading, and not a title above the header."""
    first, *below = rows
    usual, is_regular = median_high(map(len, rows)), len(set(map(len, below))) == 1
    is_prose = any(cell[:1].isspace() for cells in below for cell in cells)  # A space follows its commas.
    if is_regular and usual > 1 and len(below) > 1 and not is_prose:
        return False
    headers = (cells for cells in below[:9] if len(cells) >= usual > 1 and names_reviews(cells, exactly=not is_regular))
    return len(first) == 1 and not any(headers) and (usual == 1 or names_reviews(first, exactly=is_regular))
