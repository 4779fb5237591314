"""A benchmark as Parquet files with a dataset card, which `datasets.load_dataset` reads."""

from pathlib import Path

from huggingface_hub import DatasetCardData

from ..errors import AbsaError
from .builder import load_benchmark
from .catalogue import get_benchmark


def export_benchmark(name: str, output: str | Path) -> None:
    """Write a benchmark into a new or empty folder."""
    benchmark, folder = get_benchmark(name), Path(output)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise AbsaError(f"{folder} is not an empty folder.")
    splits = load_benchmark(name)
    for split, rows in splits.items():
        rows.to_parquet(folder / "data" / f"{split}.parquet")
    files = [{"split": str(split), "path": f"data/{split}.parquet"} for split in splits]
    metadata = DatasetCardData(
        pretty_name=name,
        language="en",
        tags=["absa", "aspect-based-sentiment-analysis", benchmark.task.name],
        configs=[{"config_name": "default", "data_files": files}],
    )
    counts = "\n".join(f"| {split} | {len(rows)} | {sum(map(len, rows['tuples']))} |" for split, rows in splits.items())
    card = f"""---
{metadata.to_yaml()}
---

# {name}

English reviews for the task `{benchmark.task.name}`, {benchmark.credit}.
The source's terms apply, and most sources state no licence: check before you publish this copy.

A row has a `text` and its `tuples`. A tuple has {", ".join(benchmark.task.elements)}. A term has character offsets
where the source gives positions, and is null where it is implicit.

| Split | Texts | Tuples |
|---|---|---|
{counts}
"""
    (folder / "README.md").write_text(card, encoding="utf-8")
