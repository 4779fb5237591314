"""The rows of an xlsx workbook."""

from contextlib import closing
from pathlib import Path
from typing import Any

from ..errors import AbsaError
from .grids import GridRows, grid_records
from .table import Record, RecordStream, listed, names_reviews
from .text import well_formed


def workbook_records(path: Path) -> RecordStream:
    """The one visible sheet that has rows or, of several, the one with a column named like reviews."""
    from openpyxl import load_workbook

    try:
        with (
            closing(load_workbook(path, read_only=True, data_only=True)) as results,
            closing(load_workbook(path, read_only=True)) as formulas,
        ):
            visible = (sheet.title for sheet in results.worksheets if sheet.sheet_state == "visible")
            sheets = {title: grid_records(_rows(results[title], formulas[title]), None) for title in visible}
            firsts = {title: first for title, records in sheets.items() if (first := next(records, None))}
            titles = [title for title, (_, record) in firsts.items() if names_reviews(_texts(record))] or [*firsts]
            if len(titles) > 1:
                raise AbsaError(f"{path} has several sheets of rows ({listed(titles)}). Save one of them by itself.")
            for title in titles:
                yield firsts[title]
                yield from sheets[title]
    except (AbsaError, PermissionError):
        raise
    except Exception as error:  # A damaged workbook can fail in any of several layers.
        raise AbsaError(f"{path} is not an xlsx workbook, or is damaged or has a password.") from error


def _texts(record: Record) -> list[str]:
    """The columns that may hold text, unlike the `Number of reviews` on a sheet of totals."""
    return [column for column, cell in record.items() if isinstance(cell, str | None)]


def _rows(results: Any, formulas: Any) -> GridRows:
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for number, cells in enumerate(zip(results.rows, formulas.values, strict=True), 1):
        yield number, list(map(_value, *cells))


def _value(cell: Any, formula: Any) -> Any:
    from openpyxl.utils.escape import unescape

    if cell.value is None and cell.data_type == "n" and isinstance(formula, str):
        return formula  # Never computed: a program has stored text that starts with = as a formula.
    if isinstance(cell.value, str):
        return well_formed(unescape(cell.value))
    if type(cell.value) not in (int, float) or cell.value % 1 or abs(cell.value) >= 1e15:
        return cell.value
    is_padded = len(cell.number_format) > 1 and not cell.number_format.strip("0")  # The sheet shows 007.
    return f"{int(cell.value):0{len(cell.number_format)}}" if is_padded else int(cell.value)
