"""Fill the cells of the papers' tables: train with `absa train`, score, and write the results and their page.

    python benchmarks/run.py                                  every cell
    python benchmarks/run.py syngen                           those of one model
    python benchmarks/run.py seq2path 15res [--variant paper] one cell

A cell that has a result file is skipped, and a killed one resumes. To score a checkpoint again, delete its result
file. To train it again, delete its folder in runs/ too.
"""

import argparse
import fcntl
import json
import shlex
import subprocess
import sys
import time
import traceback
from functools import partial
from pathlib import Path
from typing import Any

import torch
from cells import ASTE, ATTENTION, BEAMS, CELLS, PROJECTIONS, RESULTS, Cell
from result_files import score_again, score_by_text, score_test, score_validation, write_result
from results_page import ROOT, write_pages
from transformers import pipeline


def train(cell: Cell) -> float:
    """Make the cell's checkpoint if it is missing. Returns the minutes that this took, over all attempts."""
    folder, clock = cell.checkpoint, cell.checkpoint.with_suffix(".minutes")
    if folder.exists() and not clock.exists():
        raise RuntimeError(f"{folder} was not trained by this script, so its time is unknown. Delete it.")
    if not (folder / "config.json").exists():
        minutes, start = float(clock.read_text()) if folder.exists() else 0.0, time.monotonic()
        folder.parent.mkdir(exist_ok=True)
        with clock.open("a") as lock:
            # The training inherits the lock, so one that outlives a killed queue is never joined by a second.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            command = [str(Path(sys.executable).with_name("absa")), *cell.command[1:]]
            process = subprocess.Popen(command, pass_fds=[lock.fileno()])
            while process.poll() is None:
                clock.write_text(str(minutes + (time.monotonic() - start) / 60))
                time.sleep(1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    return round(float(clock.read_text()), 1)


def fill(cell: Cell) -> dict[str, Any]:
    result: dict[str, Any] = {"model": cell.model, "benchmark": cell.benchmark, "variant": cell.variant}
    result |= {"command": shlex.join(cell.command), "seed": cell.seed, "train_minutes": train(cell)}
    is_paper = cell.variant == "paper"
    absa = pipeline("absa", model=str(cell.checkpoint), dtype=torch.float32 if is_paper else "auto")
    result |= score_test(cell.benchmark, absa)
    if is_paper:
        result["dropped_paths"] = absa.model.dropped_paths
    result["validation"] = score_validation(cell.benchmark, absa, cell.seed)
    if cell.model == "syngen":
        result["projections"] = {task: score_again(result["predictions"], cell.benchmark, task) for task in PROJECTIONS}
    else:
        result["by_text"] = score_by_text(result["predictions"], cell.benchmark)
    if cell.model == "seq2path" and cell.benchmark in ASTE and not cell.variant:
        result["beams"] = {k: score_test(cell.benchmark, partial(absa, num_beams=k)) for k in BEAMS}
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
    failed = []
    for cell in (cell for cell in cells if not (RESULTS / f"{cell.name}.json").exists()):
        try:
            write_result(result := fill(cell))
            print(f"{cell.name}: validation {result['validation']['f1']:.2f}, test {result['test']['f1']:.2f}")
            write_pages()
        except BlockingIOError:
            sys.exit(f"{cell.name} is still being trained. Wait for it, or end that process.")
        except Exception:  # One cell's fault must not leave the machine idle for hours.
            traceback.print_exc()
            failed.append(cell.name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
