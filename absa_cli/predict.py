"""`absa predict`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from absa_hf import AbsaError
from absa_hf.dataset_scripts.files import read_lines, read_table
from absa_hf.dataset_scripts.table import Table
from absa_hf.pipelines.absa import checked_review
from absa_hf.schema import TupleDict
from absa_hf.tasks import get_task

from .loading import pipeline_for, quiet_libraries, with_progress
from .terminal import printable

_COLOURS = {"positive": "green", "negative": "red", "neutral": "yellow"}


def run(arguments: Namespace) -> None:
    quiet_libraries()
    output = _checked_output(Path(arguments.output), Path(arguments.input)) if arguments.output else None
    table = _read(arguments.input)
    column = table.review_column(arguments.column)
    reviews = [
        _review(record.get(column), f"{table.name}, row {number}: the review")
        for number, record in table.records.items()
    ]
    absa = pipeline_for(arguments)
    found = with_progress(absa, reviews)
    if output is None and sys.stdout.isatty():
        _show(reviews, found, get_task(absa.tokenizer.task).elements)
        return
    with _whole_or_nothing(output) as file:
        for record, tuples in zip(table.records.values(), found, strict=True):
            line = json.dumps(_with_tuples(record, column, tuples), ensure_ascii=False)
            # Half of a surrogate pair has no UTF-8, but its escape is valid JSON.
            file.write(line.encode(errors="backslashreplace") + b"\n")
    if output:
        print(f"Wrote {len(reviews):,} rows to {output}.", file=sys.stderr)


def _checked_output(output: Path, source: Path) -> Path:
    if output.suffix.lower() != ".jsonl":
        raise AbsaError(f"The output is JSON Lines, so its name must end in .jsonl, unlike {output}.")
    if output.exists() and source.exists() and output.samefile(source):
        raise AbsaError(f"The output would overwrite the input {source}. Choose another name.")
    if output.is_dir() or not output.parent.is_dir():
        raise AbsaError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    return output


def _read(source: str) -> Table:
    table = Table("stdin", read_lines(sys.stdin.buffer.read(), "stdin")) if source == "-" else read_table(Path(source))
    if not table.records:
        raise AbsaError(f"{table.name} has no reviews.")
    # JSON has no NaN, which other formats use for an empty cell.
    plain = json.loads(json.dumps([*table.records.values()], default=str), parse_constant=lambda _: None)
    return Table(table.name, dict(zip(table.records, plain, strict=True)))


def _review(cell: Any, name: str) -> str:
    """A spreadsheet stores the review `10` as a number. It is a review without an opinion, not a mistake."""
    if isinstance(cell, list | dict):
        raise AbsaError(f"{name} is {json.dumps(cell)[:60]}, which is not text.")
    return checked_review(cell if cell is None else str(cell), name)


def _with_tuples(record: dict[str, Any], column: str, tuples: list[TupleDict]) -> dict[str, Any]:
    """The input's row with the two new keys. A column that has the name of one is kept, under a prefix."""
    names = {name: name for name in record}
    for name in names.keys() & {"tuples", "text_column"}:
        while names[name] in record:
            names[name] = f"input_{names[name]}"
    kept = {names[name]: value for name, value in record.items()}
    return kept | {"tuples": tuples, "text_column": names.get(column, column)}


@contextmanager
def _whole_or_nothing(output: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes the place of `output` only once it is complete."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    partial = output.with_name(f".{output.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def _show(reviews: Iterable[str], found: Iterable[list[TupleDict]], elements: Iterable[str]) -> None:
    table = RichTable(box=box.HORIZONTALS, show_edge=False)
    for heading in ("review", *elements, "score"):
        table.add_column(heading, overflow="fold")
    for review, tuples in zip(reviews, found, strict=True):
        # Each tuple is a line within its review's row, so a long review does not push its tuples apart.
        columns = [Text("\n").join(_cell(one[element], element) for one in tuples) for element in elements]
        scores = "\n".join(f"{one['score']:.2f}" for one in tuples)
        table.add_row(Text(printable(review)), *columns, scores, end_section=True)
    for column in table.columns[1:]:
        column.no_wrap, column.max_width, column.overflow = True, 24, "ellipsis"
    Console().print(table)


def _cell(value: str | None, element: str) -> Text:
    if value is None:
        return Text("(implicit)", "dim")
    return Text(printable(value), _COLOURS[value] if element == "sentiment" else "")
