"""`absa predict`."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from itertools import chain, islice, tee
from pathlib import Path

from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME, cached_file

from absa_hf import BUILTIN_MODEL, AbsaError
from absa_hf.dataset_scripts.files import line_records
from absa_hf.dataset_scripts.table import Record, Table
from absa_hf.dataset_scripts.text import stream_lines
from absa_hf.schema import TupleDict
from absa_hf.tasks import get_task
from absa_hf.writing import whole_or_nothing

from .journal import Job, digest, journal_for
from .loading import pipeline_for, quiet_libraries, with_progress
from .output import checked_output
from .reviews import ReviewFile, review_in
from .table import show
from .writers import WRITERS, Results, check_fits_xlsx, write_jsonl


def run(arguments: Namespace) -> None:
    quiet_libraries()
    output = checked_output(arguments.output, arguments.input, WRITERS) if arguments.output else None
    if arguments.input != "-":
        _from_file(Path(arguments.input), output, arguments)
    elif output:
        with tempfile.TemporaryDirectory() as folder:  # Resuming needs all of the input, to recognise it.
            with (copy := Path(folder, "stdin")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            _from_file(copy, output, arguments)
    else:
        _from_stdin(arguments)


def _from_stdin(arguments: Namespace) -> None:
    records = line_records(stream_lines(sys.stdin.buffer, "stdin"))
    if not (first := dict(islice(records, 1))):
        raise AbsaError("stdin has no reviews.")
    column = Table("stdin", first).review_column(arguments.column)
    to_read, to_print = tee(chain(first.items(), records))
    absa = pipeline_for(arguments)
    found = with_progress(absa, (review_in(record, column, f"stdin, row {row}") for row, record in to_read))
    _print(Results(_beside(to_print, found), [column], column, get_task(absa.tokenizer.task)))


def _from_file(path: Path, output: Path | None, arguments: Namespace) -> None:
    source = ReviewFile.open(path, arguments.column)
    total = 0
    for row, record in source.records():  # So that a bad row is reported before the slow work, not in the middle of it.
        review_in(record, source.review_column, f"{path}, row {row}")
        if output and output.suffix.lower() == ".xlsx":
            check_fits_xlsx(record, f"{path}, row {row}")
        total += 1
    absa = pipeline_for(arguments)

    def results(found: Iterable[list[TupleDict]]) -> Results:
        rows = _beside(source.records(), found)
        return Results(rows, source.columns, source.review_column, get_task(absa.tokenizer.task))

    if output is None:
        _print(results(with_progress(absa, source.reviews(), total)))
        return
    job = _job(source, arguments)
    with journal_for(output, job) as journal:
        print(f"Reading {total:,} reviews from the column {source.review_column!r}.", file=sys.stderr)
        if done := journal.rows:
            print(f"Resuming after {done:,} of {total:,} rows.", file=sys.stderr)
        for tuples in with_progress(absa, islice(source.reviews(), done, None), total, done):
            journal.add(tuples)
        if digest(path) != job["input"]:
            raise AbsaError(f"{path} changed while it was being read, so {output} was not written.")
        with whole_or_nothing(output) as file:
            WRITERS[output.suffix.lower()](results(journal), file)
    print(f"Wrote {output}.", file=sys.stderr)


def _job(source: ReviewFile, arguments: Namespace) -> Job:
    model = [cached_file(arguments.model or BUILTIN_MODEL, name) for name in (CONFIG_NAME, SAFE_WEIGHTS_NAME)]
    return {
        "input": digest(source.path),
        "model": [digest(file) for file in model],
        "--column": source.review_column,
        "--threshold": arguments.threshold,
        "--beams": arguments.beams,
    }


def _beside(
    records: Iterable[tuple[int, Record]], found: Iterable[list[TupleDict]]
) -> Iterable[tuple[Record, list[TupleDict]]]:
    return ((record, tuples) for tuples, (_, record) in zip(found, records, strict=True))


def _print(results: Results) -> None:
    if sys.stdout.isatty():
        show(results)
    else:
        write_jsonl(results, sys.stdout.buffer)
