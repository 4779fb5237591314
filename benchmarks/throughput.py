"""Time a checkpoint through the pipeline, from raw text to tuples: one sentence at a time, and a thousand at once.

python benchmarks/throughput.py [CHECKPOINT]
"""

import sys
import time
from statistics import median

from transformers import pipeline

import absa_hf


def main(checkpoint: str = absa_hf.BUILTIN_MODEL) -> None:
    absa = pipeline("absa", model=checkpoint)
    # Restaurant sentences of the later years, which a model of the 2014 data has not seen.
    sentences = list(absa_hf.load_benchmark("16res-tasd")["train"]["text"])[:1000]

    def seconds(inputs: str | list[str]) -> float:
        start = time.perf_counter()
        absa(inputs)
        return time.perf_counter() - start

    print(f"first call: {seconds('The soup was cold.'):.2f} s")
    print(f"one sentence, median of 50: {1000 * median(map(seconds, sentences[:50])):.0f} ms")
    print(f"{len(sentences)} sentences: {seconds(sentences):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
