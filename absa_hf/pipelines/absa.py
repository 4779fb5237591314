"""The `absa` pipeline."""

from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from numbers import Real
from typing import Any

import pandas
import torch
from transformers import Pipeline

from ..errors import AbsaError
from ..hardware import fast_dtype
from ..modeling.base import AbsaModel
from ..schema import TupleDict
from ..tokenization.tokenizer import AbsaTokenizer
from .extraction import Extractor, Findings

MAX_REVIEW_CHARACTERS = 1_000_000
# Reviews are read ahead up to either limit, so that their sentences can be sorted into batches.
_CHUNK_REVIEWS = 512
_CHUNK_CHARACTERS = 100_000


class AbsaPipeline(Pipeline):
    """Finds what a review talks about, what it says of it, and with which sentiment.

    ```python
    absa = pipeline("absa")
    absa("The rolls were big, but the sashimi wasn't fresh.")
    ```

    `threshold`, `batch_size` and `num_beams` can be given to `pipeline` or to each call.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: AbsaModel, tokenizer: AbsaTokenizer, dtype: Any = "auto", **kwargs: Any) -> None:
        if not isinstance(model, AbsaModel) or not isinstance(tokenizer, AbsaTokenizer):
            raise AbsaError(f"{model.name_or_path} is not an absa-hf checkpoint. `absa train` makes one.")
        super().__init__(model, tokenizer, **kwargs)
        if dtype not in ("auto", None):
            model.has_fixed_dtype = True
        else:
            dtype = model.dtype if model.has_fixed_dtype else fast_dtype(self.device)
        if dtype == torch.float32:
            model.float()  # Faster than emulated bfloat16.
        self.compute_dtype = dtype

    def __call__(self, inputs: Any, **options: Any) -> Any:
        """The tuples of a review; a list of those for a sequence of reviews; a lazy iterator for an iterator."""
        options.setdefault("batch_size", self._batch_size)
        _, forward, postprocess = self._sanitize_parameters(**options)
        forward, postprocess = self._forward_params | forward, self._postprocess_params | postprocess
        if isinstance(inputs, Mapping | Set | pandas.DataFrame):
            raise TypeError(f"Pass a review, or a list or column of reviews, not a {type(inputs).__name__}.")
        if isinstance(inputs, torch.utils.data.Dataset) and isinstance(inputs, Sized):  # Such as KeyDataset.
            inputs = [inputs[i] for i in range(len(inputs))]
        if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
            return next(self._stream([self.preprocess(inputs)], forward, postprocess))
        reviews = (self.preprocess(review, position) for position, review in enumerate(inputs))
        if isinstance(inputs, Sized):
            # All are checked first, so that a bad one does not waste the work on those before it.
            return list(self._stream(list(reviews), forward, postprocess))
        return self._stream(reviews, forward, postprocess)

    def _upload_modified_files(self, *args: Any, **kwargs: Any) -> Any:
        return self.model._upload_modified_files(*args, **kwargs)  # It puts the model's card back.

    def _sanitize_parameters(
        self, threshold: float | None = None, batch_size: int | None = None, num_beams: int | None = None
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise AbsaError(f"The threshold must be between 0 and 1, not {threshold!r}.")
        counts = {name: n for name, n in (("batch_size", batch_size), ("num_beams", num_beams)) if n is not None}
        for name, count in counts.items():
            if not isinstance(count, int) or count < 1:
                raise AbsaError(f"{name} must be a positive whole number, not {count!r}.")
        return {}, counts, {} if threshold is None else {"threshold": threshold}

    def preprocess(self, review: Any, position: int | None = None) -> str:
        return checked_review(review, "The review" if position is None else f"The review at position {position}")

    def _forward(self, reviews: list[str], batch_size: int | None = None, **generate_options: Any) -> list[Findings]:
        extractor = Extractor(self.model, self.tokenizer, self.compute_dtype, batch_size)
        return extractor.review_findings(reviews, **generate_options)

    def postprocess(self, review: str, findings: Findings, threshold: float | None = None) -> list[TupleDict]:
        return self.tokenizer.to_dicts(
            review, findings, self.model.config.threshold if threshold is None else threshold
        )

    def _stream(
        self, reviews: Iterable[str], forward: dict[str, Any], postprocess: dict[str, Any]
    ) -> Iterator[list[TupleDict]]:
        for chunk in _chunks(reviews):
            for review, findings in zip(chunk, self._forward(chunk, **forward), strict=True):
                yield self.postprocess(review, findings, **postprocess)


def checked_review(review: Any, name: str) -> str:
    """The review's text, which is empty for a missing value. `name` says in an error which review is meant."""
    if isinstance(review, str):
        if len(review) > MAX_REVIEW_CHARACTERS:
            raise AbsaError(f"{name} has {len(review):,} characters, and the limit is {MAX_REVIEW_CHARACTERS:,}.")
        return str(review)
    if pandas.isna(review) is True:
        return ""
    raise TypeError(f"{name} is of type {type(review).__name__}, not a string.")


def _chunks(reviews: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    try:
        for review in reviews:
            chunk.append(review)
            characters += len(review)
            if len(chunk) == _CHUNK_REVIEWS or characters >= _CHUNK_CHARACTERS:
                yield chunk
                chunk, characters = [], 0
    except Exception:
        yield chunk  # The reviews read before a bad one cannot be read again, so they get their results first.
        raise
    yield chunk
