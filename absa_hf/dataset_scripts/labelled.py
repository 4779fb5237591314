"""`load_data`: labelled data from any source, checked, in the one shape that training and evaluation take."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas
from datasets import Dataset, DatasetDict

from ..errors import AbsaError, logger
from ..schema import ELEMENTS, Row
from ..tasks import Task, get_task, labelled_elements, task_with
from .builder import load_benchmark, row_features
from .catalogue import BENCHMARKS
from .checking import checked_tuple, is_blank
from .drafts import Draft, read_drafts, table_drafts
from .problems import Problems
from .table import Table, name_words

Rows: TypeAlias = Iterable[Row] | pandas.DataFrame
DataSource: TypeAlias = str | Path | Rows | Mapping[str, str | Path | Rows]

_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "test": "test",
}


def load_data(source: DataSource, task: str | None = None) -> DatasetDict:
    """Labelled data as splits of `{"text": ..., "tuples": [...]}`. Wrong labels raise one error that lists them all.

    Args:
        source: a benchmark's name; a file, a `Dataset`, a DataFrame or a list of rows, which becomes the `train` split;
            or a folder or mapping with `train`, `validation` and `test` among its names.
        task: keep only this task's elements. By default, the task is the one with all the elements present.
    """
    if isinstance(source, str) and source in BENCHMARKS:
        splits, own = load_benchmark(source), BENCHMARKS[source].task
        chosen = _fitting_task(task, set(own.elements))
        return splits if chosen == own else DatasetDict({name: _dataset(splits[name], chosen) for name in splits})
    problems = Problems()
    drafts = {name: _read(part, name, problems) for name, part in _parts(source).items()}
    tuples = [one for split in drafts.values() for draft in split for _, one in draft.tuples]
    # An empty column says nothing, but an aspect that is always implicit is still an aspect.
    present = {
        name for name in ELEMENTS if any(not is_blank(one.get(name, one.get(f"{name}_start"))) for one in tuples)
    }
    if not tuples:
        problems.raise_any()
    chosen = _fitting_task(task, labelled_elements(tuples) if task else present | ({"aspect"} if tuples else set()))
    rows = {name: _checked(split, chosen, problems) for name, split in drafts.items()}
    problems.raise_any()
    return DatasetDict({name: _dataset(split, chosen) for name, split in rows.items()})


def _parts(source: DataSource) -> Mapping[str, str | Path | Rows]:
    if isinstance(source, Mapping):
        if unknown := [name for name in source if str(name) not in _SPLIT_NAMES]:
            raise AbsaError(f"Unknown split {unknown[0]!r}. The splits are train, validation and test.")
        return {_SPLIT_NAMES[str(name)]: part for name, part in source.items()}
    if isinstance(source, str | Path) and Path(source).is_dir():
        return _split_files(Path(source))
    return {"train": source}


def _split_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted((*folder.iterdir(), *folder.glob("data/*"))):
        splits = {_SPLIT_NAMES[word] for word in name_words(path.stem) if word in _SPLIT_NAMES}
        is_split = path.is_file() and len(splits) == 1 and not path.name.startswith((".", "~$"))
        if is_split and (other := files.setdefault(splits.pop(), path)) != path:
            raise AbsaError(f"{folder} has two files for one split: {other.name} and {path.name}.")
    if not files:
        raise AbsaError(f"{folder} has no file with train, validation, dev or test in its name.")
    return files


def _read(part: str | Path | Rows, split: str, problems: Problems) -> list[Draft]:
    if isinstance(part, str | Path):
        if not Path(part).is_file():
            raise AbsaError(
                f"{part} is not a file, a folder or a benchmark. The benchmarks are {', '.join(BENCHMARKS)}."
            )
        return read_drafts(Path(part), problems)
    rows = part.to_dict("records") if isinstance(part, pandas.DataFrame) else part
    return table_drafts(Table(f"the {split} split", {number: dict(row) for number, row in enumerate(rows)}), problems)


def _fitting_task(name: str | None, elements: set[str]) -> Task:
    if name is None:
        return task_with(elements)
    task = get_task(name)
    if elements and (lacking := [element for element in task.elements if element not in elements]):
        raise AbsaError(f"The task {name} needs labels for the {' and the '.join(lacking)}, which the data lacks.")
    return task


def _checked(drafts: list[Draft], task: Task, problems: Problems) -> list[Row]:
    rows: list[Row] = []
    conflicts = 0
    for draft in drafts:
        rows.append({"text": draft.text, "tuples": []})
        for place, one in draft.tuples:
            if str(one.get("sentiment")).strip().casefold() == "conflict":
                conflicts += 1
                continue
            with problems.at(place):
                rows[-1]["tuples"].append(checked_tuple(one, draft.text, task))
    if conflicts:
        logger.warning(f"Left out {conflicts} tuples with SemEval's sentiment `conflict`, which no task has.")
    return rows


def _dataset(rows: Iterable[Row], task: Task) -> Dataset:
    features = row_features(task)
    fields = features["tuples"].feature
    texts, tuples = [], []
    for row in rows:
        texts.append(row["text"].encode(errors="replace").decode())  # Arrow cannot hold half of a surrogate pair.
        tuples.append([{name: one[name] for name in fields} for one in row["tuples"]])
    return Dataset.from_dict({"text": texts, "tuples": tuples}, features)
