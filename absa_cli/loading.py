"""What the commands share: quiet libraries, a pipeline from the arguments, and a progress bar."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

import datasets
import transformers
from tqdm import tqdm

from absa_hf import BUILTIN_MODEL, AbsaPipeline
from absa_hf.registry import load_checkpoint
from absa_hf.schema import TupleDict


def quiet_libraries() -> None:
    """Hide their reports and bars, except the bar of a download."""
    datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    transformers.logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))


def load_pipeline(arguments: Namespace) -> AbsaPipeline:
    model, tokenizer = load_checkpoint(arguments.model or BUILTIN_MODEL)
    return AbsaPipeline(model, tokenizer, task="absa", threshold=arguments.threshold, num_beams=arguments.beams)


def with_progress(absa: AbsaPipeline, reviews: Sequence[str], show: bool = True) -> Iterator[list[TupleDict]]:
    hidden = not (show and sys.stderr.isatty())
    yield from tqdm(absa(iter(reviews)), total=len(reviews), unit=" reviews", smoothing=0, disable=hidden, leave=False)
