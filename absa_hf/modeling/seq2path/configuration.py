"""The settings of `Seq2PathT5`."""

from __future__ import annotations

import math
import re
from dataclasses import field
from typing import TYPE_CHECKING, Any

from transformers import T5Config

from ...schema import SENTIMENTS
from ..configuration import AbsaConfig

if TYPE_CHECKING:
    from ...tokenization.tokenizer import Seq2PathTokenizer


class Seq2PathConfig(AbsaConfig, T5Config):
    """A T5 config with the settings of `AbsaConfig` and these. The default ids are those of T5's vocabulary.

    Args:
        floor: how far a path's log-probability, before its verdict, may lie below that of its sentence's best path.
        floor_verdict: the probability of `true` that a path needs at the floor. Nearer the best path it needs less.
        empty_path: whether a path may end at once, to say that its sentence has no tuple.
        flat_tokens: whether any piece of the sentence or the task may stand anywhere in a path, as in the paper. Each
            softmax then covers the whole vocabulary, and the search is always the stock beam search.
        skipped_layers: the layers of the backbone's decoder that the model does without, counted from 0.
        score_slope, score_shift: a tuple's score is its verdict's probability, with this line applied to the log-odds.
        lora_rank: the rank of the adapter, or 0 if the checkpoint holds all the weights.
        lora_alpha: the adapter's scale, times its rank.
        backbone_revision: the commit of the backbone that the adapter belongs to.
        separator_id: the piece that ends a term or a category.
        implicit_id: the piece that stands for an implicit term.
        true_id, false_id: the two values of the discriminative token.
        sentiment_pieces, category_pieces: how a path spells each label.
    """

    model_type = "seq2path"

    floor: float = 3.0
    floor_verdict: float = 0.0
    empty_path: bool = False
    flat_tokens: bool = False
    skipped_layers: list[int] = field(default_factory=list)
    score_slope: float = 1.0
    score_shift: float = 0.0
    lora_rank: int = 0
    lora_alpha: int = 32
    backbone_revision: str | None = None
    decoder_start_token_id: int = 0
    separator_id: int = 1820
    implicit_id: int = 32099
    true_id: int = 1176
    false_id: int = 6136
    sentiment_pieces: list[list[int]] = field(default_factory=lambda: [[1465], [2841], [7163]])
    category_pieces: list[list[int]] = field(default_factory=list)

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.dense_act_fn == "gelu_new":  # type: ignore[has-type]
            self.dense_act_fn = "gelu_pytorch_tanh"  # The same function, in one kernel.

    def score(self, p_true: float) -> float:
        true, false = p_true**self.score_slope * math.exp(self.score_shift), (1 - p_true) ** self.score_slope
        return true / (true + false)

    def adopt_labels(self, tokenizer: Seq2PathTokenizer) -> None:
        """Also take the tokenizer's ids for everything that a path can spell."""

        def spell(label: str) -> list[int]:
            return [piece for word in tokenizer.pieces(re.findall(r"[^\W_]+", label.lower())) for piece in word]

        super().adopt_labels(tokenizer)
        self.separator_id, self.implicit_id = tokenizer.separator_id, tokenizer.implicit_id
        self.true_id, self.false_id = spell("true")[-1], spell("false")[-1]
        self.sentiment_pieces = [spell(sentiment) for sentiment in SENTIMENTS]
        self.category_pieces = []
        for number, category in enumerate(self.categories):
            pieces = spell(category)
            # Two names can have one spelling, as in a script that the vocabulary lacks.
            while not pieces or pieces in self.category_pieces:
                pieces += spell(str(number))
            self.category_pieces.append(pieces)
