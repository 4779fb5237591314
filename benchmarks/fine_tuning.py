"""What fine-tuning on about 100 labelled sentences of a domain gains, with default settings.

python benchmarks/fine_tuning.py dmaste-home runs/builtin/left-out
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

from transformers import pipeline

import absa_hf
from absa_hf.schema import Row
from absa_hf.tokenization.sentences import split_sentences

SENTENCES = 100


def sample(rows: list[Row]) -> list[Row]:
    """Whole reviews in a seeded order, as many as fit within the number of sentences."""
    chosen, left = [], SENTENCES
    for row in random.Random(0).sample(rows, len(rows)):
        if (count := len(split_sentences(row["text"]))) <= left:
            chosen.append(row)
            left -= count
    return chosen


def measure(name: str, checkpoint: str) -> dict[str, object]:
    splits = absa_hf.load_benchmark(name)
    rows, test = sample(list(splits["train"])), splits["test"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        tuned = absa_hf.train(rows, folder, checkpoint)
        minutes = (time.monotonic() - start) / 60
    result: dict[str, object] = {"benchmark": name, "reviews": len(rows), "train_minutes": round(minutes, 1)}
    for stage, absa in (("before", pipeline("absa", model=checkpoint)), ("after", tuned)):
        result[stage] = absa_hf.score_tuples(absa(test["text"]), test["tuples"])
    return result


if __name__ == "__main__":
    figures = json.dumps(measure(*sys.argv[1:]), indent=1)
    Path(__file__).with_suffix(".json").write_text(figures + "\n")
    print(figures)
