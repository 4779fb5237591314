"""The formats that `absa predict` writes: JSON Lines with a line for each row, or a sheet with a row for each tuple."""

import codecs
import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from absa_hf import AbsaError
from absa_hf.dataset_scripts.table import Record
from absa_hf.schema import TupleDict, offset_fields
from absa_hf.tasks import Task

XLSX_CELL_CHARACTERS = 32_767
XLSX_ROWS = 1_048_575
_XLSX_DIGITS = 15
# What a spreadsheet would compute. A signed number is not among it.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?![\d .,]*(?:[eE][+-]?\d+|%)?\Z))")
# What XML cannot hold, and text that would read as the escape for it.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Results(NamedTuple):
    rows: Iterable[tuple[Record, list[TupleDict]]]
    columns: Sequence[str]
    review_column: str
    task: Task


def write_jsonl(results: Results, file: BinaryIO) -> None:
    names = _unique(["tuples", "text_column"], results.columns, "input_")
    names = {name: renamed for name, renamed in names.items() if name in results.columns}
    column = names.get(results.review_column, results.review_column)
    for record, tuples in results.rows:
        row = {names.get(name, name): cell for name, cell in record.items()}
        line = _json(row | {"tuples": tuples, "text_column": column})
        # Half of a surrogate pair has no UTF-8, but its escape is valid JSON.
        file.write(line.encode(errors="backslashreplace") + b"\n")
        file.flush()


def write_csv(results: Results, file: BinaryIO) -> None:
    # Without the byte-order mark, Excel would not read it as UTF-8.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file, "backslashreplace"))
    for row in _sheet_rows(results):
        writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


def write_xlsx(results: Results, file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell_for(value: Any) -> Any:
        if not isinstance(value := _for_xlsx(value), str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # Never a formula.
        return cell

    workbook, rows = Workbook(write_only=True), _sheet_rows(results)
    header = next(rows)
    for first in rows:
        sheet = workbook.create_sheet("Tuples")
        sheet.freeze_panes = "A2"
        for part in ([header, first], islice(rows, XLSX_ROWS - 1)):
            for row in part:
                sheet.append(list(map(cell_for, row)))
    workbook.save(file)


def check_fits_xlsx(record: Record, place: str) -> None:
    for column, cell in record.items():
        if isinstance(text := _for_xlsx(_flat(cell)), str) and len(text) > XLSX_CELL_CHARACTERS:
            raise AbsaError(
                f"{place}: {column} has more than the {XLSX_CELL_CHARACTERS:,} characters that an xlsx cell holds. "
                "Write .csv or .jsonl instead."
            )


WRITERS: dict[str, Callable[[Results, BinaryIO], None]] = {
    ".jsonl": write_jsonl,
    ".csv": write_csv,
    ".xlsx": write_xlsx,
}


def _sheet_rows(results: Results) -> Iterator[list[Any]]:
    """The header, then the input's cells beside each tuple's. A review without a tuple has one row."""
    fields = [*results.task.elements, "score", *offset_fields(results.task.terms)]
    yield [*results.columns, *_unique(fields, results.columns, "absa_").values()]
    for record, tuples in results.rows:
        cells = [_flat(record.get(column)) for column in results.columns]
        for one in tuples or [{}]:
            yield [*cells, *map(one.get, fields)]


def _unique(names: Iterable[str], taken: Sequence[str], prefix: str) -> dict[str, str]:
    """Each name, with the prefix as often as it needs to differ from those taken."""
    unique = {name: name for name in names}
    for name in unique:
        while unique[name] in taken:
            unique[name] = prefix + unique[name]
    return unique


def _flat(cell: Any) -> Any:
    if isinstance(cell, float) and not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    if cell is None or isinstance(cell, str | int | float | Decimal | date | time | timedelta):
        return cell
    return _json(cell) if isinstance(cell, list | dict) else str(cell)


def _for_xlsx(cell: Any) -> Any:
    """As text, what a workbook cannot otherwise hold unchanged."""
    is_too_exact = isinstance(cell, int | Decimal) and len(Decimal(cell).as_tuple().digits) > _XLSX_DIGITS
    if is_too_exact or getattr(cell, "tzinfo", None):
        return str(cell)
    return _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", cell) if isinstance(cell, str) else cell


def _json(value: Any) -> str:
    # JSON has no NaN, which other formats use for an empty cell.
    return json.dumps(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None), ensure_ascii=False)
