"""Files of rows, as people save them: plain text, CSV, TSV, xlsx, JSON and Parquet."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from bs4 import UnicodeDammit

from ..errors import AbsaError
from .grids import delimited_records, grid_records
from .table import Records, Table, listed, names_reviews


def read_table(path: Path) -> Table:
    if not path.is_file():
        raise AbsaError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}.")
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise AbsaError(f"Cannot read {path}: the formats are {', '.join(filter(None, _READERS))}.")
    return Table(str(path), _READERS[suffix](path.read_bytes(), str(path)))


def read_lines(data: bytes, name: str) -> Records:
    """One review to a line."""
    return {number: {"text": line} for number, line in numbered_lines(decode(data, name))}


def decode(data: bytes, name: str) -> str:
    """By its byte-order mark, or else as UTF-8 if it is valid as that. Guessing by looks garbles rare characters."""
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if not (decoded.original_encoding or "").startswith(("utf", "cp1252")) or "\0" in text[:16]:
        raise AbsaError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate((line.removesuffix("\n") for line in io.StringIO(text, newline=None)), 1)


def _read_json(data: bytes, name: str) -> Records:
    """Objects one after another, as in JSON Lines, or in one array."""
    text = decode(data, name).replace("\r\n", "\n").replace("\r", "\n")
    records: Records = {}
    position, line, decoder, content = 0, 1, json.JSONDecoder(), re.compile(r"\S")
    while start := content.search(text, position):
        line += text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise AbsaError(f"{name}, line {error.lineno}: this is not valid JSON ({error.msg}).") from error
        is_whole_file = isinstance(value, list) and not records and not content.search(text, position)
        for number, record in enumerate(value, 1) if is_whole_file else [(line, value)]:
            if not isinstance(record, dict | str) or number in records:
                raise AbsaError(f'{name}, row {number}: expected one object such as {{"text": "..."}}.')
            records[number] = record if isinstance(record, dict) else {"text": record}
        line += text.count("\n", start.start(), position)
    return records


def _read_parquet(data: bytes, name: str) -> Records:
    from pyarrow import ArrowException, parquet

    try:
        return dict(enumerate(parquet.read_table(io.BytesIO(data)).to_pylist(), 1))
    except ArrowException as error:
        raise AbsaError(f"{name} is not a Parquet file.") from error


def _read_xlsx(data: bytes, name: str) -> Records:
    """The one visible sheet that has rows or, of several, the one with a column named like reviews."""
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # A damaged workbook can fail in any of several layers.
        raise AbsaError(f"{name} is not an xlsx workbook, or is damaged or has a password.") from error
    sheets = {
        sheet.title: records
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible"
        and (records := grid_records(dict(enumerate(map(list, sheet.iter_rows(values_only=True)), 1)), name))
    }
    titles = [title for title, records in sheets.items() if names_reviews(next(iter(records.values())))] or [*sheets]
    if len(titles) > 1:
        raise AbsaError(f"{name} has several sheets of rows ({listed(titles)}). Save the one you want by itself.")
    return sheets[titles[0]] if titles else {}


def _read_delimited(data: bytes, name: str) -> Records:
    return delimited_records(decode(data, name), name)


_READERS: dict[str, Callable[[bytes, str], Records]] = {
    "": read_lines,
    ".txt": read_lines,
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".xlsx": _read_xlsx,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".json": _read_json,
    ".parquet": _read_parquet,
}
