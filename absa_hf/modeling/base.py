"""What every architecture has in common: its inputs and outputs, the syntactic channel, loading and saving."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Self

import torch
from torch import nn
from transformers import GenerationMixin, LogitsProcessorList, PreTrainedModel
from transformers.utils import ModelOutput

from ..errors import AbsaError
from ..hub.model_card import write_model_card
from ..hub.shim import SHIM, InstalledCode, auto_map_entry, write_shim
from ..schema import SentimentTuple
from .configuration import AbsaConfig
from .syntax import GraphAttention, SyntacticChannel

if TYPE_CHECKING:
    from ..tokenization.tokenizer import AbsaTokenizer

# Beam search fills up its output with rows scored near -1e9 when it has found fewer sequences than beams.
_FILLER_SCORE = -1e6


class Batch(NamedTuple):
    """What the tokenizer returns. Each tensor is (sentences, pieces)."""

    input_ids: torch.Tensor
    attention_mask: torch.Tensor
    word_index: torch.Tensor
    pos_ids: torch.Tensor | None
    head_index: torch.Tensor | None

    @classmethod
    def of(cls, *tensors: Any) -> Batch:
        if any(tensor is None for tensor in tensors[:3]):
            raise AbsaError("The model needs all that its tokenizer returns: pass `**tokenizer(...)`.")
        return cls(*tensors)


@dataclass
class AbsaOutput(ModelOutput):
    """What `generate` returns. Give it to `tokenizer.decode_tuples`.

    Args:
        sequences: the generated ids, one path or hypothesis to a row, sentence by sentence.
        sequences_scores: the log-probability of each row.
        candidates: for each sentence, the tuples that were found, in words and the most probable first.
        threshold: the score that a candidate must exceed.
    """

    sequences: torch.Tensor
    # ModelOutput demands a default of None for all fields but the first.
    sequences_scores: torch.Tensor = None  # type: ignore[assignment]
    candidates: Sequence[Sequence[SentimentTuple]] = None  # type: ignore[assignment]
    threshold: float = None  # type: ignore[assignment]


def mean_loss(by_sentence: torch.Tensor, weights: torch.Tensor | None) -> torch.Tensor:
    return (by_sentence if weights is None else by_sentence * weights).mean()


class AbsaModel(InstalledCode, PreTrainedModel):
    """A model whose `forward` takes the `labels` of `absa_hf.labels`, and whose `generate` returns an `AbsaOutput`."""

    backbone_type: ClassVar[str]
    syntax: SyntacticChannel | None
    # The loss is a mean over sentences, so Trainer must scale it for accumulation and for several processes.
    accepts_loss_kwargs = False
    has_fixed_dtype = False
    """Whether the user named a `dtype`. If not, inference takes the machine's fastest format."""
    _has_begun_training = False

    @classmethod
    def from_backbone(cls, backbone: str, tokenizer: AbsaTokenizer, **settings: Any) -> Self:
        """A model to train for the tokenizer's task, from a pretrained backbone. `settings` are config fields."""
        raise NotImplementedError

    @classmethod
    def backbone_config(cls, backbone: str, tokenizer: AbsaTokenizer, settings: dict[str, Any]) -> Any:
        stock, _ = cls.config_class.get_config_dict(backbone)
        if stock.get("model_type") != cls.backbone_type:
            name = cls.config_class.model_type
            raise AbsaError(f"{name} needs a {cls.backbone_type.upper()} backbone, and {backbone} is not one.")
        config = cls.config_class.from_dict(stock | {"task_specific_params": None})
        config.change(settings)
        config.adopt_labels(tokenizer)
        config.backbone = None if Path(backbone).is_dir() else backbone
        return config

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self:
        """As in transformers, but from safetensors only: loading never unpickles."""
        kwargs.setdefault("use_kernels", False)  # On a GPU, it would fetch native code from the Hub, and fail offline.
        model = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs | {"use_safetensors": True})
        model.has_fixed_dtype = kwargs.get("dtype") not in (None, "auto")
        return model

    def train(self, mode: bool = True) -> Self:
        # Any training loop calls this, after which the card of the loaded checkpoint would no longer be true.
        if mode and not self._has_begun_training:
            self._has_begun_training = True
            self.config.begin_training_run()
        return super().train(mode)

    def _replicate_for_data_parallel(self) -> NoReturn:
        raise AbsaError("DataParallel is not supported. Start with torchrun, or set CUDA_VISIBLE_DEVICES to one GPU.")

    def save_pretrained(self, save_directory: str | Path, is_main_process: bool = True, **kwargs: Any) -> None:
        """As in transformers, with a model card and the shim for `trust_remote_code=True`."""
        model = auto_map_entry(type(self))
        config = auto_map_entry(type(self.config))
        self.config.auto_map = {"AutoConfig": config, "AutoModel": model, "AutoModelForSeq2SeqLM": model}
        if is_main_process:
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            self._save_extras(Path(save_directory))
        super().save_pretrained(save_directory, is_main_process, **kwargs)

    def _save_extras(self, folder: Path) -> None:
        write_shim(folder)
        write_model_card(self.config, folder)

    def _upload_modified_files(self, folder: str, repo_id: str, files_timestamps: Any, **kwargs: Any) -> Any:
        # A push has just replaced the card with a stock one, and would skip the extras as older than the save.
        write_model_card(self.config, folder, repo_id)
        older = {name: at for name, at in files_timestamps.items() if not name.startswith((SHIM, "model."))}
        return super()._upload_modified_files(folder, repo_id, older, **kwargs)

    def new_channel(self) -> SyntacticChannel | None:
        config: AbsaConfig = self.config
        return SyntacticChannel(config.hidden_size, config.syntax_graph, config.syntax_gate) if config.syntax else None

    def with_syntax(self, semantic: torch.Tensor, batch: Batch) -> torch.Tensor:
        if self.syntax is None:
            return semantic
        weights = self.syntax.pos_embeddings.dtype
        return self.syntax(semantic.to(weights), batch.word_index, batch.pos_ids, batch.head_index).to(semantic.dtype)

    def _init_weights(self, module: nn.Module) -> None:
        # `from_pretrained` discards what `__init__` did, and calls this for the weights that a checkpoint lacks.
        if isinstance(module, SyntacticChannel | GraphAttention):
            module.reset_parameters()
        else:
            super()._init_weights(module)

    def requested_beams(self, num_beams: int | None, options: dict[str, Any]) -> int | None:
        return num_beams or (options.get("generation_config") or self.generation_config).num_beams

    def stock_generate(
        self,
        batch: Batch,
        encoding: ModelOutput,
        processors: LogitsProcessorList,
        longest: int,
        options: dict[str, Any],
    ) -> Any:
        """The `generate` of transformers on an encoded batch, by default with room for the longest output."""
        if not options.keys() & {"max_length", "max_new_tokens"}:
            options = options | {"max_new_tokens": longest}
        inputs = {"input_ids": batch.input_ids, "attention_mask": batch.attention_mask, "encoder_outputs": encoding}
        return GenerationMixin.generate(self, **inputs, logits_processor=processors, **options)

    def stock_search(
        self,
        batch: Batch,
        encoding: ModelOutput,
        processors: LogitsProcessorList,
        beams: int,
        longest: int,
        options: dict[str, Any],
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """All the hypotheses of a greedy or beam search, and the log-probability of each of their steps."""
        ranking = {"num_return_sequences": beams, "length_penalty": 0.0} if beams > 1 else {}
        required = {"num_beams": beams, "return_dict_in_generate": True, "output_scores": True}
        output = self.stock_generate(batch, encoding, processors, longest, ranking | options | required)
        generated = output.sequences[:, 1:]
        rows = output.beam_indices if beams > 1 else torch.arange(len(generated))[:, None].expand_as(generated)
        steps = torch.stack([output.scores[t][rows[:, t], generated[:, t]] for t in range(generated.shape[1])], 1)
        is_end = generated == options.get("eos_token_id", self.config.eos_token_id)
        steps = steps.masked_fill(is_end.cumsum(1) > is_end, 0.0)
        if beams > 1:
            steps[output.sequences_scores < _FILLER_SCORE] = -torch.inf
        return output.sequences, steps
