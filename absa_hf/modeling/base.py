"""What every architecture has in common: settings, loading, and the output of `generate`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from ..errors import AbsaError
from ..schema import SentimentTuple
from ..tasks import get_task

FORMAT_VERSION = 1


class AbsaConfig(PreTrainedConfig):
    """Settings of any architecture.

    Args:
        task: one of `aste`, `aope`, `uabsa`, `tasd` and `acos`.
        categories: the categories of a task that has them.
        threshold: the score that a tuple must exceed.
        format_version: the layout of the checkpoint.
    """

    task: str = "aste"
    categories: list[str] = field(default_factory=list)
    threshold: float = 0.5
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise AbsaError(
                f"This checkpoint has format {self.format_version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade absa-hf."
            )
        if "category" in get_task(self.task).elements and not self.categories:
            raise AbsaError(f"The task {self.task} needs at least one category.")
        # A backbone's config.json would otherwise leave its own type behind.
        kwargs.pop("model_type", None)
        super().__post_init__(**kwargs)


@dataclass
class AbsaOutput(ModelOutput):
    """What `generate` returns. Give it to `tokenizer.decode_tuples`.

    Args:
        sequences: the generated ids, one finished path or hypothesis to a row, sentence by sentence.
        sequences_scores: the log-probability of each row.
        candidates: for each sentence, the tuples that its rows spell, in words and the most probable first.
        threshold: the score that a candidate must exceed.
    """

    sequences: torch.Tensor
    # ModelOutput demands a default of None for all fields but the first.
    sequences_scores: torch.Tensor = None  # type: ignore[assignment]
    candidates: Sequence[Sequence[SentimentTuple]] = None  # type: ignore[assignment]
    threshold: float = None  # type: ignore[assignment]


class AbsaModel(PreTrainedModel):
    """A model whose `forward` takes the `labels` of `absa_hf.labels`, and whose `generate` returns an `AbsaOutput`."""

    # The loss is a mean over sentences, so Trainer must scale it for accumulation and for several processes.
    accepts_loss_kwargs = False

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self:
        """As in transformers, but from safetensors only: loading never unpickles."""
        return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs | {"use_safetensors": True})


def word_pieces(input_ids: torch.Tensor, word_index: torch.Tensor) -> list[list[list[int]]]:
    """For each sentence of a batch, the pieces of each of its words."""
    sentences = []
    for pieces, numbers in zip(input_ids.tolist(), word_index.tolist(), strict=True):
        words: list[list[int]] = [[] for _ in range(max(numbers) + 1)]
        for piece, number in zip(pieces, numbers, strict=True):
            words[number].append(piece)
        sentences.append(words[1:])
    return sentences
