"""Time the package and its peers side by side, with the same threads. Needs the `speed` extra and an idle machine.

    python benchmarks/speed.py [MEASUREMENT ...] [--syngen CHECKPOINT]

The figures go into benchmarks/speed.json, and the chart into docs/speed.png.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import torch
from matplotlib.figure import Figure
from peers import BART, BART_BEAMS, T5, T5_BEAMS, T5_STEPS, Stock, by_ctranslate2
from result_files import hardware
from transformers import pipeline

import absa_hf
from absa_hf.hardware import computing_in, fast_dtype
from absa_hf.labels import unpack_labels
from absa_hf.modeling.seq2path.grammar import PathGrammar

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The peers run on the CPU.

ROOT = Path(__file__).parent.parent
ABSA = Path(sys.executable).with_name("absa")
FIGURES = ROOT / "benchmarks/speed.json"

Figures = dict[str, float]
Job = Callable[[], Any]


def seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def running(*command: Any) -> Job:
    """A program, with one review on its standard input."""
    return partial(subprocess.run, command, check=True, capture_output=True, input=b"The soup was cold.")


def in_turns(rounds: int = 3, **jobs: Job) -> Figures:
    """The median seconds of each job. They take turns, so that a slow spell of the machine falls on all of them."""
    times = [[seconds(job) for job in jobs.values()] for _ in range(rounds)]
    return dict(zip(jobs, map(median, zip(*times, strict=True)), strict=True))


def at_best_batch_size(job: Callable[[int], Any], sizes: Sequence[int]) -> Job:
    return min((partial(job, size) for size in sizes), key=seconds)


def sentences(count: int) -> list[str]:
    """Test sentences of the restaurant sets, which no speed setting was tuned on, in a seeded order."""
    texts = [text for name in ("14res", "15res", "16res") for text in absa_hf.load_benchmark(name)["test"]["text"]]
    return random.Random(0).sample(texts, count)


def many_sentences(_arguments: argparse.Namespace) -> Figures:
    """Sentences a second, with new ones in each round. The stock model gets fewer, since it takes so long."""
    count, rounds, few = 380, 3, 16
    texts, absa = sentences(count * rounds), pipeline("absa")
    ours, theirs = (iter([texts[at::rounds] for at in range(rounds)]) for _ in range(2))
    with ProcessPoolExecutor(1, get_context("spawn")) as process:

        def ctranslate2(batch: list[str], size: int) -> None:
            process.submit(by_ctranslate2, ROOT / "runs/ctranslate2", batch, size).result()

        warm_up = list(absa_hf.load_benchmark("14res")["validation"]["text"])[:128]
        absa(warm_up)
        ctranslate2(warm_up[:8], 8)
        size = min((16, 32, 64), key=lambda size: seconds(partial(ctranslate2, warm_up, size)))
        stock = at_best_batch_size(partial(Stock(T5).generate, texts[:few], [T5_STEPS] * few, T5_BEAMS), (8, 16))
        times = in_turns(
            rounds, ours=lambda: absa(next(ours)), ctranslate2=lambda: ctranslate2(next(theirs), size), stock=stock
        )
    return {name: (few if name == "stock" else count) / time for name, time in times.items()}


def one_sentence(_: argparse.Namespace) -> Figures:
    """Sentences a second, one to a call."""
    texts, absa, stock = sentences(12), pipeline("absa"), Stock(T5)
    absa("Warm up.")
    times = in_turns(
        ours=lambda: [absa(text) for text in texts],
        stock=partial(stock.generate, texts, [T5_STEPS] * len(texts), T5_BEAMS, 1),
    )
    return {name: len(texts) / time for name, time in times.items()}


def syngen(arguments: argparse.Namespace) -> Figures:
    """Sentences a second, parsing included: a thousand in one call, and one to a call."""
    texts, few = sentences(1000), 64
    absa, stock = pipeline("absa", model=arguments.syngen), Stock(BART)
    steps = [5 * len(tuples) + 1 for tuples in absa(texts[:few], threshold=0.0)]
    times = in_turns(
        rounds=1,
        ours=partial(absa, texts),
        stock=at_best_batch_size(partial(stock.generate, texts[:few], steps, BART_BEAMS), [4, 8, 16]),
    )
    singly = 50 / seconds(lambda: [absa(text) for text in texts[:50]])
    return {"ours": len(texts) / times["ours"], "stock": few / times["stock"], "ours_singly": singly}


def training(_: argparse.Namespace) -> Figures:
    """Sentences a second through forward, backward and AdamW, on the same true and false paths."""
    model, tokenizer = absa_hf.new_model("seq2path", T5)
    stock, size = Stock(T5), 16
    rows = sorted(absa_hf.load_benchmark("14res")["train"], key=lambda row: len(row["text"]))
    rows = rows[len(rows) // 2 :][:size]  # A batch of the median length.
    random.seed(0)
    batch = absa_hf.DataCollatorForAbsa(tokenizer, swaps=4)(rows)
    grammars = PathGrammar.for_batch(model.config, batch["input_ids"], batch["word_index"])
    texts, paths = [], []
    for row, grammar, verdicts in zip(rows, grammars, unpack_labels(batch["labels"], ()), strict=True):
        for one, is_true in verdicts.items():
            texts.append(row["text"])
            paths.append([*grammar.write(one), grammar.format.verdicts[not is_true], tokenizer.eos_token_id])
    our_optimizer, stock_optimizer = (torch.optim.AdamW(one.parameters(), fused=True) for one in (model, stock.model))

    def ours() -> None:
        with computing_in(fast_dtype(), model.device):
            loss = model.train()(**batch).loss
        loss.backward()
        our_optimizer.step()
        our_optimizer.zero_grad()

    times = in_turns(ours=ours, stock=partial(stock.train_step, stock_optimizer, texts, paths))
    return {name: size / time for name, time in times.items()}


def start(_: argparse.Namespace) -> Figures:
    """Seconds from the start of a process: to a first result, to a loaded stock backbone, and to the help text."""

    ours = "import absa_hf, transformers; transformers.pipeline('absa')('The soup was cold.')"
    stock = f"import transformers as t; t.AutoModelForSeq2SeqLM.from_pretrained({T5!r}); t.AutoTokenizer.from_pretrained({T5!r})"  # noqa: E501
    return in_turns(
        ours=running(sys.executable, "-c", ours),
        command=running(ABSA, "predict", "-"),
        stock=running(sys.executable, "-c", stock),
        help=running(ABSA, "--help"),
    )


def scaling(_: argparse.Namespace) -> Figures:
    """Seconds for 100 sentences and for those ten times over, as rows and as one review."""
    texts, absa = sentences(100), pipeline("absa")
    absa(texts)
    inputs = {
        "rows": texts,
        "rows_x10": texts * 10,
        "review": "\n\n".join(texts),
        "review_x10": "\n\n".join(texts * 10),
    }
    return in_turns(rounds=1, **{name: partial(absa, one) for name, one in inputs.items()})


def memory(_: argparse.Namespace) -> Figures:
    """Peak memory in GB, and minutes, for 30,000 one-sentence reviews through `absa predict`."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "reviews.txt")
        source.write_text("\n".join(sentences(1000) * 30), encoding="utf-8")
        began = time.perf_counter()
        process = subprocess.Popen([ABSA, "predict", source, "--output", Path(folder, "found.jsonl")])
        _pid, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("absa predict failed.")
    return {"gigabytes": usage.ru_maxrss * 1024 / 1e9, "minutes": (time.perf_counter() - began) / 60}


MEASUREMENTS = {one.__name__: one for one in (many_sentences, one_sentence, syngen, training, start, scaling, memory)}
PANELS = {
    "many_sentences": "Seq2Path, many sentences",
    "one_sentence": "Seq2Path, one sentence at a time",
    "syngen": "SynGen, many sentences",
    "training": "Seq2Path, training",
}
CONTENDERS = {"ours": "absa-hf", "ctranslate2": "CTranslate2, int8", "stock": "stock, float32"}


def draw(figures: dict[str, Any]) -> None:
    chart = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, (name, title) in zip(chart.subplots(2, 2).flat, PANELS.items(), strict=True):
        rates = {label: figures[name][key] for key, label in CONTENDERS.items() if key in figures.get(name, {})}
        bars = axes.barh(list(rates), list(rates.values()), color=["tab:blue", "silver", "silver"])
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set_title(title, loc="left")
        axes.set(xticks=[], xmargin=0.15)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
    chart.supxlabel("Sentences a second")
    chart.savefig(ROOT / "docs/speed.png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measurements", nargs="*", help=f"any of {', '.join(MEASUREMENTS)} (default: all)")
    parser.add_argument("--syngen", default="runs/syngen-14res-v1", metavar="CHECKPOINT")
    arguments = parser.parse_args()
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    for name in arguments.measurements or MEASUREMENTS:
        measured = {key: round(value, 2) for key, value in MEASUREMENTS[name](arguments).items()}
        figures[name] = measured | {"hardware": hardware()}
        print(name, measured, flush=True)
        FIGURES.write_text(json.dumps(figures, indent=1) + "\n")
    draw(figures)


if __name__ == "__main__":
    main()
