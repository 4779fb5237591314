"""What speed costs in accuracy: the default pipeline against float32, a wide search, and another batch size.

    python benchmarks/number_formats.py 14res 14lap dmaste-home [--model CHECKPOINT]

Only validation splits are read, and of those the first 400 sentences or so.
"""

import argparse
import json
import time
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from transformers import pipeline

import absa_hf
from absa_hf.tokenization.sentences import split_sentences

SENTENCES = 400
WIDE_FLOOR = 4.0


def compare(benchmark: str, model: str) -> dict[str, Any]:
    split = absa_hf.load_benchmark(benchmark)["validation"]
    counts = accumulate(len(split_sentences(text)) for text in split["text"])
    rows = split[: sum(count <= SENTENCES for count in counts)]
    figures: dict[str, Any] = {}

    def measure(name: str, absa: Any, **options: Any) -> Sequence[Any]:
        absa("Warm up.")
        start = time.perf_counter()
        found = absa(rows["text"], **options)
        seconds = time.perf_counter() - start
        figures[name] = {
            "f1": round(absa_hf.score_tuples(found, rows["tuples"])["f1"], 2),
            "seconds": round(seconds, 1),
        }
        return found

    default, exact = pipeline("absa", model=model), pipeline("absa", model=model, dtype=torch.float32)
    found, in_eights = measure("default", default), measure("batches of 8", default, batch_size=8)
    figures["same across batch sizes"] = round(absa_hf.score_tuples(in_eights, found)["f1"], 2)
    figures["same as float32"] = round(absa_hf.score_tuples(found, measure("float32", exact))["f1"], 2)
    if hasattr(exact.model.config, "floor"):
        exact.model.config.floor = WIDE_FLOOR
        measure("float32, wide search", exact)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmarks", nargs="+")
    parser.add_argument("--model", default=absa_hf.BUILTIN_MODEL)
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        print(name, json.dumps(compare(name, arguments.model)), flush=True)
