"""Time each interface on a small and a large input, and the default number format on a CPU with only AVX2.

    python benchmarks/interfaces.py [MEASUREMENT ...]

The figures are seconds, and go into benchmarks/interfaces.json.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pandas
import torch
from speed import ABSA, ROOT, Figures, Job, in_turns, running, seconds, sentences
from transformers import pipeline

import absa_hf
from absa_hf.schema import Row

Jobs = Iterator[tuple[str, Job]]


def labelled(count: int) -> list[Row]:
    """Whole Amazon reviews, repeated as often as it takes."""
    return list(islice(cycle(list(absa_hf.load_benchmark("dmaste-electronics")["test"])), count))


def models(_: Path) -> Jobs:
    absa = pipeline("absa")
    absa(sentences(20))
    for count in (5, 300):
        texts = sentences(count)
        yield f"pipeline, {count} sentences", partial(absa, texts)
        inputs = absa.tokenizer(texts, padding=True, return_tensors="pt")
        yield f"generate, {count} sentences in one batch", partial(absa.model.generate, **inputs)


def data(folder: Path) -> Jobs:
    for count in (100, 20_000):
        rows = labelled(count)
        pandas.DataFrame(rows).to_json(path := folder / "rows.jsonl", orient="records", lines=True)
        yield f"load_data, {count} reviews", partial(absa_hf.load_data, path)
        gold = [row["tuples"] for row in rows]
        yield f"score_tuples, {count} reviews", partial(absa_hf.score_tuples, gold, gold)
    yield "load_benchmark, 14res, not cached", partial(absa_hf.load_benchmark, "14res", str(folder))


def report(folder: Path) -> Jobs:
    for count in (100, 100_000):
        rows = ({**row, "shop": number % 12} for number, row in enumerate(labelled(count)))
        (path := folder / "found.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        yield (
            f"absa report, {count} reviews",
            running(ABSA, "report", path, "--by", "shop", "--output", folder / "a.html"),
        )


def commands(folder: Path) -> Jobs:
    spark = "--master local[1] --conf spark.driver.host=127.0.0.1 --conf spark.ui.enabled=false pyspark-shell"
    os.environ.update(PYSPARK_SUBMIT_ARGS=spark, PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    yield "absa evaluate, 14res", running(ABSA, "evaluate", "14res")
    for count in (5, 600):
        pandas.DataFrame({"text": sentences(count)}).to_parquet(path := folder / "in.parquet")
        yield f"absa predict, {count} sentences", running(ABSA, "predict", path, "--output", folder / "found.xlsx")
        job = running(sys.executable, ROOT / "examples/spark_job.py", path, folder / f"spark-{count}")
        yield f"Spark, {count} sentences", job


def default_and_float32() -> Figures:
    texts, models = sentences(24), {"default": pipeline("absa"), "float32": pipeline("absa", dtype=torch.float32)}
    return in_turns(**{f"AVX2, 24 sentences, {name}": partial(absa, texts) for name, absa in models.items()})  # type: ignore[arg-type]


def main() -> None:
    path = Path(__file__).with_suffix(".json")
    figures = json.loads(path.read_text()) if path.exists() else {}
    measurements = {one.__name__: one for one in (models, data, report, commands)}
    for name in sys.argv[1:] or [*measurements, "avx2"]:
        if name == "avx2":
            limits = patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX2", ATEN_CPU_CAPABILITY="avx2")
            with limits, ProcessPoolExecutor(1, get_context("spawn")) as process:
                measured = process.submit(default_and_float32).result()
        else:
            with tempfile.TemporaryDirectory() as folder:
                measured = {label: seconds(job) for label, job in measurements[name](Path(folder))}
        figures |= {label: round(time, 3) for label, time in measured.items()}
        print(measured, flush=True)
        path.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
