"""The arguments of the `absa` command. The package is imported only after they are parsed, so `--help` is instant."""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .terminal import printable

_MODEL_HELP = "a checkpoint's folder or Hub id (default: the built-in model)"
_DATA_HELP = "a benchmark such as 14res, a labelled file, or a folder of train, validation and test files"
# PyTorch keeps a compiled kernel for each shape that it meets. At their default sizes, these caches grow to 0.8 GB.
_KERNEL_CACHES = {"LRU_CACHE_CAPACITY": "64", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="absa", description="Find what reviews talk about, what they say of it, and the sentiment.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    predict = command("predict", "find the tuples in a file of reviews, or resume an interrupted run")
    predict.add_argument("input", metavar="INPUT", help="a text, CSV, TSV, xlsx, JSONL or Parquet file, or - for stdin")
    predict.add_argument("--column", help="the column with the reviews (default: found by its name or content)")
    predict.add_argument(
        "--output",
        metavar="FILE",
        help="a .jsonl file for `absa report`, or .csv or .xlsx (default: a table, or JSONL in a pipe)",
    )

    report = command("report", "write a page on what is praised and criticised")
    report.add_argument("predictions", metavar="PREDICTIONS", help="the .jsonl file that `absa predict` wrote")
    report.add_argument("--output", metavar="FILE", required=True, help="an .html file")
    report.add_argument("--by", metavar="COLUMN", help="compare the values of a column, or the months of its dates")
    report.add_argument("--title", default="What the reviews say", help="default: %(default)s")

    train = command("train", "train a model, or resume an interrupted training")
    train.add_argument("data", metavar="DATA", help=_DATA_HELP)
    train.add_argument("--output", metavar="DIR", required=True, help="the folder for the model")
    train.add_argument(
        "--model",
        help="seq2path or syngen to start from a backbone, or a checkpoint to fine-tune "
        "(default: seq2path for a benchmark, the built-in model for your own data)",
    )
    train.add_argument("--recipe", default="default", help="default, or paper: Seq2Path as its authors trained it")
    train.add_argument("--backbone", metavar="ID", help="the pretrained model to start from")
    train.add_argument("--task", help="aste, aope, uabsa, tasd or acos (default: the one that the labels fit)")
    train.add_argument("--epochs", type=_positive, metavar="N", help="default: suited to the size of the data")
    train.add_argument("--seed", type=_seed, default=42, metavar="N", help="default: 42")
    train.add_argument(
        "--negatives", default="both", help="the false paths that Seq2Path learns from: swaps, mined or both (default)"
    )
    train.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        dest="settings",
        metavar="FIELD=VALUE",
        help="a field of the model's config, such as lora_rank=0; may be repeated",
    )
    train.add_argument("--push-to-hub", metavar="ID", help="publish the model to this repository")

    export = command("export", "write a benchmark as Parquet with a dataset card")
    export.add_argument("benchmark", metavar="BENCHMARK", help="a name such as 14res")
    export.add_argument("--output", metavar="DIR", required=True, help="a new or empty folder")

    evaluate = command("evaluate", "score a model on the test split")
    evaluate.add_argument("data", metavar="DATA", help=_DATA_HELP)
    evaluate.add_argument("--task", help="score only this task's elements (default: all that are labelled)")
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")

    for inference in (predict, evaluate):
        inference.add_argument("--model", help=_MODEL_HELP)
        inference.add_argument("--threshold", type=float, help="the score to exceed (default: the model's own)")
        inference.add_argument("--beams", type=_positive, metavar="N", help="decode with the stock beam search")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if arguments.command != "train":
        for name, size in _KERNEL_CACHES.items():
            os.environ.setdefault(name, size)
    try:
        importlib.import_module(f"{__package__}.{arguments.command}").run(arguments)
    except KeyboardInterrupt:
        print("absa: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python would fail again as it flushes.
        return 141
    except (OSError, ValueError) as error:
        for line in getattr(error, "lines", [str(error)]):
            print(f"absa: {printable(line)}", file=sys.stderr)
        return 1
    return 0


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, json.loads(value.lower())
    except json.JSONDecodeError:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=VALUE with a number, true or false") from None
