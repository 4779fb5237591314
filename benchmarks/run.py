"""Train a model on a benchmark with `absa train`, score it, and write the result file.

    python benchmarks/run.py seq2path 14res

Run again after a kill, it resumes. With `--no-test` it stops before the test split, for work on a recipe.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import pipeline

import absa_hf
from absa_hf.hardware import fast_dtype
from absa_hf.schema import TERMS, TupleDict

RESULTS = Path(__file__).parent / "results"


def timed_training(command: list[str], folder: Path) -> float:
    """The minutes that the command has run, over all attempts."""
    clock = folder.with_suffix(".minutes")
    minutes = float(clock.read_text()) if clock.exists() and folder.exists() else 0.0
    if not (folder / "config.json").exists():
        folder.parent.mkdir(exist_ok=True)
        process, start = subprocess.Popen([Path(sys.executable).with_name("absa"), *command[1:]]), time.monotonic()
        while process.poll() is None:
            time.sleep(1)
            clock.write_text(str(minutes + (time.monotonic() - start) / 60))
        if process.returncode:
            sys.exit(process.returncode)
    return float(clock.read_text())


def hardware() -> str:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else torch.cpu.get_capabilities()["cpu_name"]
    return f"{device}, {torch.get_num_threads()} threads, {str(fast_dtype()).removeprefix('torch.')}"


def write_result(
    facts: dict[str, Any], benchmark: str, predict: Callable[[Any], list[list[TupleDict]]], no_test: bool
) -> list[list[TupleDict]]:
    """Score a model, and return its predictions for the last split scored. With `no_test`, nothing is written."""
    splits, result = absa_hf.load_benchmark(benchmark), facts | {"benchmark": benchmark, "hardware": hardware()}
    for split in ["validation"] if no_test else ["validation", "test"]:
        predictions = predict(splits[split]["text"])
        result[split] = absa_hf.score_tuples(predictions, splits[split]["tuples"])
    print(json.dumps(result), flush=True)
    if not no_test:
        # Without the terms, the file holds none of the benchmark's text.
        result["predictions"] = [
            [{k: v for k, v in one.items() if k not in TERMS} for one in row] for row in predictions
        ]
        name = "-".join(filter(None, [facts["model"], benchmark, facts["variant"]]))
        (RESULTS / f"{name}.json").write_text(json.dumps(result) + "\n")
    return predictions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=["seq2path", "syngen"])
    parser.add_argument("benchmark")
    parser.add_argument("--variant", help="a name for a run with further options, which go on to `absa train`")
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--no-test", action="store_true")
    arguments, options = parser.parse_known_args()
    if (options or arguments.seed != parser.get_default("seed")) and not arguments.variant:
        parser.error("a run that is not the default needs a --variant")

    name = "-".join(filter(None, [arguments.model, arguments.benchmark, arguments.variant]))
    folder = Path("runs") / name
    command = ["absa", "train", arguments.benchmark, "--model", arguments.model, "--output", str(folder)]
    command += ["--seed", str(arguments.seed), *options]
    minutes = timed_training(command, folder)

    facts = {"model": arguments.model, "variant": arguments.variant, "command": shlex.join(command)}
    facts |= {"seed": arguments.seed, "train_minutes": round(minutes, 1)}
    write_result(facts, arguments.benchmark, pipeline("absa", model=str(folder)), arguments.no_test)


if __name__ == "__main__":
    main()
