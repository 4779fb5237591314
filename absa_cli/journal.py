"""The tuples that an unfinished `absa predict` has found so far, from which it resumes."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from absa_hf import AbsaError
from absa_hf.schema import TupleDict

Job = dict[str, Any]
"""All that the results depend on, under the names by which an error speaks of it."""


class Journal:
    """A line for the job, then a line of tuples for each finished row."""

    def __init__(self, file: BinaryIO, job: Job) -> None:
        self.file, self.rows = file, 0
        file.seek(0)
        header, whole = file.readline(), 0
        if header and not header.startswith(b'{"job": '):
            raise AbsaError(f"{file.name} is in the way: absa predict needs that name for its unfinished work.")
        for line in file:
            if line.endswith(b"\n"):  # A kill can cut the last one short.
                self.rows, whole = self.rows + 1, whole + len(line)
        if not self.rows:
            file.truncate(0)
            self._write({"job": job})
        elif changed := [name for name, value in job.items() if json.loads(header)["job"].get(name) != value]:
            raise AbsaError(
                f"{file.name} holds an unfinished run with a different {' and '.join(changed)}. "
                "Repeat that run's command, or delete that file to start afresh."
            )
        else:
            file.truncate(len(header) + whole)

    def add(self, tuples: list[TupleDict]) -> None:
        self._write(tuples)

    def __iter__(self) -> Iterator[list[TupleDict]]:
        self.file.seek(0)
        self.file.readline()
        return map(json.loads, self.file)

    def _write(self, value: Any) -> None:
        self.file.write(json.dumps(value).encode() + b"\n")
        self.file.flush()


@contextmanager
def journal_for(output: Path, job: Job) -> Iterator[Journal]:
    """The journal beside an output. It is deleted when the block succeeds, and otherwise kept."""
    path, lock = output.with_name(f"{output.name}.unfinished"), FileLock(output.with_name(f".{output.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise AbsaError(f"Another absa predict is writing {output}.") from None
    try:
        with path.open("a+b") as file:
            yield Journal(file, job)
        path.unlink()
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
