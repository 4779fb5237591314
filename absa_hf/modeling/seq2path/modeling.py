"""`Seq2PathT5`: T5 that generates each sentiment tuple as a path of its own."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from huggingface_hub import HfApi
from safetensors.torch import load_file
from transformers import GenerationConfig, LogitsProcessor, T5ForConditionalGeneration
from transformers.modeling_outputs import Seq2SeqLMOutput
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from ...errors import AbsaError
from ...hardware import loading_dtype
from ...labels import unpack_labels
from ..base import AbsaModel, AbsaOutput, Batch, mean_loss
from .adapter import BACKBONE_VARIANT, add_adapter, save_backbone, trained_weights
from .beams import BeamTrees
from .configuration import Seq2PathConfig
from .generation import PathGeneration
from .grammar import PathGrammar
from .scoring import path_losses
from .search import Floor
from .stacks import TreeDecoder, encode
from .sublayers import Sublayers

if TYPE_CHECKING:
    from ...tokenization.tokenizer import AbsaTokenizer

_PAPER_BEAMS = 6
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


class Seq2PathT5(AbsaModel, T5ForConditionalGeneration):
    """Seq2Path on any T5 or Flan-T5, fine-tuned through a LoRA adapter or, with `lora_rank=0`, in full."""

    config_class = Seq2PathConfig
    backbone_type = "t5"
    supports_gradient_checkpointing = False
    dropped_paths = 0
    """How many of its beams have spelled no tuple, as happens with `flat_tokens`."""

    def __init__(self, config: Seq2PathConfig) -> None:
        super().__init__(config)
        self.syntax = self.new_channel()
        # Layer 0 holds the position bias of all the layers.
        if not set(config.skipped_layers) <= set(range(1, config.num_decoder_layers)):
            raise AbsaError(f"skipped_layers takes numbers from 1 to {config.num_decoder_layers - 1}.")
        # The other layers keep the names that they have in the backbone.
        layers = self.decoder.block.named_children()
        kept = OrderedDict((name, layer) for name, layer in layers if int(name) not in config.skipped_layers)
        self.decoder.block = torch.nn.Sequential(kept)
        self._keys_to_ignore_on_load_unexpected |= {rf"decoder\.block\.{layer}\." for layer in config.skipped_layers}

    @classmethod
    def from_backbone(cls, backbone: str, tokenizer: AbsaTokenizer, **settings: Any) -> Self:
        config = cls.backbone_config(
            backbone, tokenizer, {"lora_rank": 16, "empty_path": True, "floor_verdict": 0.75} | settings
        )
        if config.backbone:
            config.backbone_revision = HfApi().resolve_revision(backbone).resolved
        if config.lora_rank:
            return cls._with_fresh_adapter(backbone, config, revision=config.backbone_revision)
        return cls.from_pretrained(backbone, config=config).float()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self:
        """As in transformers. Without `dtype`, an adapter's frozen backbone loads in the machine's fastest format."""
        source, dtype = pretrained_model_name_or_path, kwargs.pop("dtype", None)
        if dtype in (torch.float16, "float16"):
            raise AbsaError("T5 overflows in float16. Use bfloat16 or float32.")
        hub = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
        config = kwargs.pop("config", None)
        if not isinstance(config, Seq2PathConfig):
            config, kwargs = Seq2PathConfig.from_pretrained(config or source, return_unused_kwargs=True, **kwargs)
            kwargs.pop("name_or_path", None)
        kwargs |= hub | {"dtype": dtype}
        if not config.lora_rank:
            return super().from_pretrained(source, *args, config=config, **kwargs)

        weights = load_file(cached_file(source, SAFE_WEIGHTS_NAME, **hub))
        if config.backbone:
            kwargs |= {"revision": config.backbone_revision, "subfolder": "", "adapter_kwargs": None}
        else:
            kwargs |= {"variant": BACKBONE_VARIANT}
        model = cls._with_fresh_adapter(config.backbone or source, config, **kwargs)
        missing, unexpected = model.load_state_dict(weights, strict=False)
        if unexpected or trained_weights(model) & set(missing):
            raise AbsaError(f"The weights in {source} do not match its config.json.")
        for name in weights:
            model.get_parameter(name).requires_grad_()
        model.config.name_or_path = model.name_or_path = str(source)
        return model

    @classmethod
    def _with_fresh_adapter(cls, backbone: Any, config: Seq2PathConfig, dtype: Any = None, **kwargs: Any) -> Self:
        # The channel is added afterwards, so that it is neither reported as missing nor frozen with the backbone.
        bare = copy.deepcopy(config)
        bare.syntax = False
        kwargs |= {"dtype": loading_dtype() if dtype in (None, "auto") else dtype}
        kwargs.setdefault("generation_config", GenerationConfig.from_model_config(config))
        model = super().from_pretrained(backbone, config=bare, **kwargs)
        model.has_fixed_dtype = dtype not in (None, "auto")
        add_adapter(model)
        model.config.syntax = config.syntax
        model.syntax = model.new_channel()
        model._leave_out_frozen_weights()
        return model.to(model.device).eval()

    def _save_extras(self, folder: Path) -> None:
        super()._save_extras(folder)
        if self.config.lora_rank:
            self._leave_out_frozen_weights()
            if not self.config.backbone:
                save_backbone(self, folder)

    def _leave_out_frozen_weights(self) -> None:
        # Trainer reads this set too, when it loads a checkpoint into a live model.
        self._keys_to_ignore_on_save = self.state_dict().keys() - trained_weights(self)

    def tie_weights(self, missing_keys: set[str] | None = None, recompute_mapping: bool = True) -> None:
        # Flan-T5 has an output head of its own, which the stock method would later replace with the embedding.
        if missing_keys is not None and "lm_head.weight" not in missing_keys and not self.config.scale_decoder_outputs:
            self.all_tied_weights_keys.pop("lm_head.weight", None)
            self._tied_weights_keys = dict(self.all_tied_weights_keys)
        super().tie_weights(missing_keys, recompute_mapping)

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
        encoder_outputs: Any = None,
        cache: Any = None,
        use_cache: bool | None = None,
        beam_trees: BeamTrees | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput:
        """With the collator's `labels`, the loss averaged over paths. Without them, T5's logits for one sequence."""
        if labels is not None:
            batch = Batch.of(input_ids, attention_mask, word_index, pos_ids, head_index)
            grammars = PathGrammar.for_batch(self.config, batch.input_ids, batch.word_index)
            verdicts = unpack_labels(labels, self.config.categories)
            losses = path_losses(self._tree_decoder(batch), grammars, verdicts)
            return Seq2SeqLMOutput(loss=mean_loss(losses, loss_weights))
        if beam_trees and decoder_input_ids is not None:
            return Seq2SeqLMOutput(logits=beam_trees.logits(decoder_input_ids))
        if encoder_outputs is None and self.syntax is not None:
            encoder_outputs = self.encoder(input_ids, attention_mask, **kwargs)
            batch = Batch.of(input_ids, attention_mask, word_index, pos_ids, head_index)
            encoder_outputs.last_hidden_state = self.with_syntax(encoder_outputs.last_hidden_state, batch)
        stock = {"encoder_outputs": encoder_outputs, "cache": cache, "use_cache": use_cache}
        return super().forward(input_ids, attention_mask, decoder_input_ids, **stock, **kwargs)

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
        floor: float | None = None,
        floor_verdict: float | None = None,
        num_beams: int | None = None,
        logits_processor: Sequence[LogitsProcessor] | None = None,
        **options: Any,
    ) -> AbsaOutput:
        """Find the paths of each sentence: by the tree search, or with `num_beams` by the stock beam search.

        `threshold`, `floor` and `floor_verdict` override the config's. Other options go to the stock `generate`.
        """
        batch = Batch.of(input_ids, attention_mask, word_index, pos_ids, head_index)
        threshold = self.config.threshold if threshold is None else threshold
        depth = self.config.floor if floor is None else floor
        verdict = self.config.floor_verdict if floor_verdict is None else floor_verdict
        generation = PathGeneration(self._tree_decoder(batch), batch, threshold, Floor(depth, verdict))
        if beams := self.requested_beams(num_beams, options):
            return generation.by_beams(beams, logits_processor or [], options)
        return generation.by_tree(logits_processor or [], options)

    def requested_beams(self, num_beams: int | None, options: dict[str, Any]) -> int | None:
        return super().requested_beams(num_beams, options) or (_PAPER_BEAMS if self.config.flat_tokens else None)

    def _tree_decoder(self, batch: Batch) -> TreeDecoder:
        sublayers = Sublayers(self)
        encoded = self.with_syntax(encode(sublayers, batch.input_ids, batch.attention_mask), batch)
        return TreeDecoder(sublayers, encoded, batch.attention_mask)
