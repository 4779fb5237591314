"""Fill the cells of the papers' tables: train with `absa train`, score, and write the results and their page.

    python benchmarks/run.py                                  every cell
    python benchmarks/run.py syngen                           those of one model
    python benchmarks/run.py seq2path 15res [--variant paper] one cell

A cell that has a result file is skipped, and a killed one resumes. To score a checkpoint again, delete its result
file. To train it again, delete its folder in runs/ too.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from cells import ASTE, ATTENTION, BEAMS, CELLS, PROJECTIONS, RESULTS, Cell
from result_files import score_again, score_split, write_result
from results_page import ROOT, write_pages
from transformers import pipeline


def train(cell: Cell) -> float:
    """Make the cell's checkpoint if it is missing. Returns the minutes that this took, over all attempts."""
    folder, clock = cell.checkpoint, cell.checkpoint.with_suffix(".minutes")
    minutes = float(clock.read_text()) if clock.exists() and folder.exists() else 0.0
    if not (folder / "config.json").exists():
        folder.parent.mkdir(exist_ok=True)
        process = subprocess.Popen([Path(sys.executable).with_name("absa"), *cell.command[1:]])
        start = time.monotonic()
        while process.poll() is None:
            time.sleep(1)
            clock.write_text(str(minutes + (time.monotonic() - start) / 60))
        if process.returncode:
            sys.exit(process.returncode)
    return round(float(clock.read_text()), 1)


def fill(cell: Cell) -> dict[str, Any]:
    result: dict[str, Any] = {"model": cell.model, "benchmark": cell.benchmark, "variant": cell.variant}
    result |= {"command": shlex.join(cell.command), "seed": cell.seed, "train_minutes": train(cell)}
    absa = pipeline("absa", model=str(cell.checkpoint))
    result |= score_split(cell.benchmark, "validation", absa)
    absa.model.dropped_paths = 0
    result |= score_split(cell.benchmark, "test", absa)
    if cell.variant == "paper":
        result["dropped_paths"] = absa.model.dropped_paths
    if cell.model == "seq2path" and cell.benchmark in ASTE and not cell.variant:
        result["beams"] = {k: score_split(cell.benchmark, "test", partial(absa, num_beams=k)) for k in BEAMS}
    if cell.model == "syngen":
        result["projections"] = {task: score_again(result["predictions"], cell.benchmark, task) for task in PROJECTIONS}
    if cell.variant == "span-bart" and cell.benchmark in ATTENTION:
        result["attention"] = attention_gains(Cell(cell.model, cell.benchmark), cell)
    return result


def attention_gains(model: Cell, baseline: Cell) -> dict[str, float]:
    train(model)
    study = [sys.executable, ROOT / "examples/attention_study.py", model.checkpoint, baseline.checkpoint]
    return json.loads(subprocess.check_output([*map(str, study), "--data", model.benchmark]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", choices=["seq2path", "syngen"])
    parser.add_argument("benchmark", nargs="?")
    parser.add_argument("--variant")
    arguments = parser.parse_args()
    cells = [cell for cell in CELLS if arguments.model in (None, cell.model)]
    if arguments.benchmark or arguments.variant:
        cells = [cell for cell in cells if (cell.benchmark, cell.variant) == (arguments.benchmark, arguments.variant)]
    if not cells:
        parser.error("there is no such cell. They are listed in benchmarks/cells.py")
    for cell in cells:
        if not (RESULTS / f"{cell.name}.json").exists():
            write_result(result := fill(cell))
            print(f"{cell.name}: validation {result['validation']['f1']:.2f}, test {result['test']['f1']:.2f}")
            write_pages()


if __name__ == "__main__":
    main()
