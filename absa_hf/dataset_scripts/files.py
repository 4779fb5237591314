"""Files of rows, as people save them: plain text, CSV, TSV, xlsx, JSON and Parquet. All are read a row at a time."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..errors import AbsaError
from .delimited import delimited_records, is_tab_separated
from .table import RecordStream, Table
from .text import file_lines, numbered
from .workbooks import workbook_records


def read_table(path: Path) -> Table:
    return Table(str(path), dict(file_records(path)))


def file_records(path: Path) -> RecordStream:
    if not path.is_file():
        raise AbsaError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}.")
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise AbsaError(f"Cannot read {path}: the formats are {', '.join(filter(None, _READERS))}.")
    return _READERS[suffix](path)


def line_records(lines: Iterator[str]) -> RecordStream:
    """One review to a line."""
    return ((number, {"text": line}) for number, line in numbered(lines))


def _text_records(path: Path) -> RecordStream:
    if path.suffix and is_tab_separated(path):  # Excel saves those as .txt.
        return delimited_records(path)
    return line_records(file_lines(path))


def _json_records(path: Path) -> RecordStream:
    """Objects one after another, as in JSON Lines, or in one array."""
    previous = 0
    for number, value in _json_values(path):
        if not isinstance(value, dict | str) or number == previous:
            raise AbsaError(f'{path}, row {number}: expected one object such as {{"text": "..."}}.')
        yield number, value if isinstance(value, dict) else {"text": value}
        previous = number


def _json_values(path: Path) -> Iterator[tuple[int, Any]]:
    lines = numbered(file_lines(path))
    for number, line in lines:
        try:
            value = json.loads(line)
        except json.JSONDecodeError:
            value = []
        if not isinstance(value, list):
            yield number, value
        elif line.strip():
            yield from _spread_json_values("\n".join([line, *(rest for _, rest in lines)]), number, path)


def _spread_json_values(text: str, first_line: int, path: Path) -> Iterator[tuple[int, Any]]:
    """The values of JSON that does not have one to a line, and so must be read whole."""
    position, line, decoder, content = 0, first_line, json.JSONDecoder(), re.compile(r"\S")
    while start := content.search(text, position):
        line += text.count("\n", position, start.start())
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            place = f"{path}, line {first_line + error.lineno - 1}"
            raise AbsaError(f"{place}: this is not valid JSON ({error.msg}).") from error
        is_the_only_value = isinstance(value, list) and not position and not content.search(text, end)
        yield from enumerate(value, first_line) if is_the_only_value else [(line, value)]
        line, position = line + text.count("\n", start.start(), end), end


def _parquet_records(path: Path) -> RecordStream:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield from enumerate((row for batch in file.iter_batches(1024) for row in batch.to_pylist()), 1)
    except ArrowException as error:
        raise AbsaError(f"{path} is not a Parquet file.") from error


_READERS: dict[str, Callable[[Path], RecordStream]] = {
    "": _text_records,
    ".txt": _text_records,
    ".csv": delimited_records,
    ".tsv": delimited_records,
    ".xlsx": workbook_records,
    ".jsonl": _json_records,
    ".ndjson": _json_records,
    ".json": _json_records,
    ".parquet": _parquet_records,
}
