"""What the commands share: quiet libraries, a pipeline from the arguments, and a progress bar."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

import transformers
from tqdm import tqdm

from absa_hf import AbsaPipeline
from absa_hf.errors import logger
from absa_hf.registry import load_pipeline
from absa_hf.schema import TupleDict


def quiet_libraries() -> None:
    """Hide their reports and bars. The Hub still shows a download, and Trainer its steps."""
    if datasets := sys.modules.get("datasets"):  # Slow to import, and `predict` does without it.
        datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    logger.setLevel(logging.WARNING)
    logger.propagate, logger.handlers = False, [logging.StreamHandler()]
    transformers.logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))


def pipeline_for(arguments: Namespace) -> AbsaPipeline:
    return load_pipeline(arguments.model, threshold=arguments.threshold, num_beams=arguments.beams)


def with_progress(
    absa: AbsaPipeline, reviews: Iterable[str], total: int | None = None, done: int = 0
) -> Iterator[list[TupleDict]]:
    """The tuples of each review, with a bar if a person is watching."""
    found, hidden = absa(iter(reviews)), not sys.stderr.isatty()
    yield from tqdm(found, total=total, initial=done, unit=" reviews", smoothing=0, disable=hidden, leave=False)
