"""What fine-tuning the built-in model on about 100 labelled sentences of a new domain gains, with default settings.

python benchmarks/fine_tuning.py dmaste-beauty dmaste-electronics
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


def measure(name: str) -> dict[str, object]:
    splits = absa_hf.load_benchmark(name)
    rows, test = sample(list(splits["train"])), splits["test"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        tuned = absa_hf.train(rows, folder)
        minutes = (time.monotonic() - start) / 60
    result: dict[str, object] = {"benchmark": name, "reviews": len(rows), "train_minutes": round(minutes, 1)}
    for stage, absa in (("before", pipeline("absa")), ("after", tuned)):
        predictions = absa(test["text"])
        explicit = [[[one for one in row if one["aspect"]] for row in side] for side in (predictions, test["tuples"])]
        result[stage] = absa_hf.score_tuples(predictions, test["tuples"])
        result[f"{stage}_explicit"] = absa_hf.score_tuples(*explicit)
    return result


if __name__ == "__main__":
    for benchmark in sys.argv[1:]:
        line = json.dumps(measure(benchmark), indent=1)
        (Path(__file__).parent / "fine_tuning" / f"{benchmark}.json").write_text(line + "\n")
        print(line)
