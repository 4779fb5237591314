"""`SynGenBartForPointerGeneration`: equations 1, 2 and 9 to 14, around the syntactic channel."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    BartModel,
    BartPreTrainedModel,
    GenerationConfig,
    GenerationMixin,
    LogitsProcessor,
    LogitsProcessorList,
    initialization,
)
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput

from ...errors import AbsaError
from ...hardware import computing_in
from ...labels import PADDING, unpack_labels
from ...schema import SENTIMENTS
from ...tasks import get_task
from ..base import AbsaModel, AbsaOutput, Batch, mean_loss
from ..dropout import FastDropout
from .configuration import SynGenConfig
from .packed import PackedLinears
from .pointers import END, FIRST_SENTIMENT, FIRST_WORD, START, PointerLogitsProcessor, read_pointers, write_pointers

if TYPE_CHECKING:
    from ...tokenization.tokenizer import AbsaTokenizer


@dataclass
class PointerEncoding(BaseModelOutput):
    """The encoder's output, and three tables over each sentence's n + 5 ids.

    Args:
        embeddings: (sentences, ids, width), what the decoder reads for an id (equation 9).
        targets: (sentences, ids, width), what its state is multiplied by to score an id (equations 11 to 13).
        padding: (sentences, ids), true beyond a sentence's last word.
    """

    embeddings: torch.Tensor = None  # type: ignore[assignment]
    targets: torch.Tensor = None  # type: ignore[assignment]
    padding: torch.Tensor = None  # type: ignore[assignment]


class SynGenBartForPointerGeneration(AbsaModel, BartPreTrainedModel, GenerationMixin):
    """BART whose decoder points at words of the sentence. BART's token embeddings stay frozen."""

    config_class = SynGenConfig
    backbone_type = "bart"

    def __init__(self, config: SynGenConfig) -> None:
        super().__init__(config)
        width = config.d_model
        self.model = BartModel(config)
        self.syntax = self.new_channel()
        self.sentiment_embeddings = nn.Parameter(torch.empty(len(SENTIMENTS), width))
        self.mlp = nn.Sequential(
            nn.Linear(width, width), nn.Dropout(config.pointer_dropout), nn.ReLU(), nn.Linear(width, width)
        )
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self:
            initialization.normal_(self.sentiment_embeddings, std=self.config.init_std)

    @classmethod
    def from_backbone(cls, backbone: str, tokenizer: AbsaTokenizer, **settings: Any) -> Self:
        config = cls.backbone_config(backbone, tokenizer, settings)
        model = cls.from_pretrained(backbone, config=config, generation_config=GenerationConfig()).float()
        with torch.no_grad():
            for embedding, pieces in zip(model.sentiment_embeddings, tokenizer.pieces(SENTIMENTS), strict=True):
                embedding.copy_(model.model.shared(torch.tensor(pieces)).mean(0))
        return model

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self:
        # On a CPU, the backward pass of fused attention is slow in bfloat16.
        kwargs.setdefault("attn_implementation", "eager")
        model = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model.model.shared.requires_grad_(False)
        return model

    def encode(self, batch: Batch, **options: Any) -> PointerEncoding:
        embedded = self.model.shared(batch.input_ids)
        with self._dropping():
            semantic = self.model.encoder(inputs_embeds=embedded, attention_mask=batch.attention_mask, **options)
        encoded = self.with_syntax(semantic.last_hidden_state, batch)

        # A word is represented by its first piece. The start and the end are BART's <s> and </s>.
        numbers = torch.arange(1, int(batch.word_index.max()) + 1, device=self.device)
        is_word = batch.word_index[:, None, :] == numbers[:, None]
        mask = batch.attention_mask
        positions = torch.column_stack([mask.argmax(1), mask.cumsum(1).argmax(1), is_word.long().argmax(2)])[:, :, None]
        embeddings = embedded.take_along_dim(positions, 1)
        targets = (
            self.config.alpha * self.mlp(encoded.take_along_dim(positions, 1)) + (1 - self.config.alpha) * embeddings
        )

        def with_sentiments(table: torch.Tensor) -> torch.Tensor:
            sentiments = self.sentiment_embeddings.expand(len(table), -1, -1)
            return torch.cat([table[:, :FIRST_SENTIMENT], sentiments, table[:, FIRST_SENTIMENT:]], 1)

        return PointerEncoding(
            last_hidden_state=encoded,
            attentions=semantic.attentions,
            embeddings=with_sentiments(embeddings),
            targets=with_sentiments(targets),
            padding=nn.functional.pad(~is_word.any(2), (FIRST_WORD, 0)),
        )

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        word_index: torch.Tensor | None = None,
        pos_ids: torch.Tensor | None = None,
        head_index: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        loss_weights: torch.Tensor | None = None,
        decoder_input_ids: torch.Tensor | None = None,
        encoder_outputs: PointerEncoding | None = None,
        cache: Any = None,
        use_cache: bool | None = None,
        output_attentions: bool | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput:
        """The logits of the id after each of `decoder_input_ids`, or with the collator's `labels`, their loss."""
        encoding = encoder_outputs or self.encode(
            Batch.of(input_ids, attention_mask, word_index, pos_ids, head_index), output_attentions=output_attentions
        )
        if labels is not None:
            expected = self._pointer_labels(labels)
            decoder_input_ids, use_cache = expected[:, :-1].clamp(min=START), False
        elif decoder_input_ids is None:
            raise AbsaError("The model needs labels or decoder_input_ids. To find tuples, call generate.")
        with self._dropping():
            decoded = self.model.decoder(
                inputs_embeds=encoding.embeddings.take_along_dim(decoder_input_ids[:, :, None], 1),
                encoder_hidden_states=encoding.last_hidden_state,
                encoder_attention_mask=attention_mask,
                cache=cache,
                use_cache=use_cache,
                output_attentions=output_attentions,
            )
        with computing_in(torch.float32, self.device):
            logits = decoded.last_hidden_state.float() @ encoding.targets.float().mT
        logits = logits.masked_fill(encoding.padding[:, None], -torch.inf)
        loss = None
        if labels is not None:
            loss = mean_loss(
                nn.functional.cross_entropy(logits.mT, expected[:, 1:], reduction="none").sum(1), loss_weights
            )
        return Seq2SeqLMOutput(
            loss=loss,
            logits=logits,
            cache=decoded.cache,
            encoder_attentions=encoding.attentions,
            decoder_attentions=decoded.attentions,
            cross_attentions=decoded.cross_attentions,
        )

    @torch.no_grad()
    def generate(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        word_index: torch.Tensor | None = None,
        pos_ids: torch.Tensor | None = None,
        head_index: torch.Tensor | None = None,
        *,
        threshold: float | None = None,
        num_beams: int | None = None,
        logits_processor: Sequence[LogitsProcessor] | None = None,
        **options: Any,
    ) -> AbsaOutput:
        """Find the tuples of each sentence: greedily, or with `num_beams` in the best hypothesis of a beam search.

        `threshold` overrides the config's. Other options are those of the stock `generate`.
        """
        batch = Batch.of(input_ids, attention_mask, word_index, pos_ids, head_index)
        constraint = PointerLogitsProcessor(self.config, batch.word_index)
        # Given here, since Trainer overwrites a generation config's ids with the tokenizer's.
        ids = {"decoder_start_token_id": START, "bos_token_id": START, "eos_token_id": END, "pad_token_id": END}
        processors = LogitsProcessorList([*(logits_processor or []), constraint])
        beams, options = self.requested_beams(num_beams, options) or 1, {"use_cache": True} | options | ids
        with PackedLinears(self):
            encoding, longest = self.encode(batch), constraint.longest_output
            sequences, steps = self.stock_search(batch, encoding, processors, beams, longest, options)
        rows = len(sequences) // len(batch.input_ids)
        best = zip(sequences[::rows, 1:].tolist(), steps[::rows].tolist(), strict=True)
        candidates = [read_pointers(get_task(self.config.task), *hypothesis) for hypothesis in best]
        return AbsaOutput(
            sequences, steps.sum(1), candidates, self.config.threshold if threshold is None else threshold
        )

    def _dropping(self) -> AbstractContextManager[Any]:
        # Activation checkpointing runs each layer again outside this context, where it would drop other values.
        is_faster = self.training and self.device.type == "cpu" and not self.is_activation_checkpointing
        return FastDropout() if is_faster else nullcontext()

    def _pointer_labels(self, labels: torch.Tensor) -> torch.Tensor:
        task = get_task(self.config.task)
        gold = [[one for one, is_true in verdicts.items() if is_true] for verdicts in unpack_labels(labels, ())]
        if any(len(one.spans) < len(task.terms) for tuples in gold for one in tuples):
            raise AbsaError("SynGen's pointers cannot express an implicit term.")
        rows = [torch.tensor(write_pointers(task, tuples)) for tuples in gold]
        return pad_sequence(rows, batch_first=True, padding_value=PADDING).to(self.device)
