"""`Seq2PathT5`: T5 that generates each sentiment tuple as a path of its own."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from huggingface_hub import HfApi
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load_file
from transformers import GenerationConfig, LogitsProcessor, T5ForConditionalGeneration
from transformers.modeling_outputs import Seq2SeqLMOutput
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from ...errors import AbsaError
from ...hardware import fast_dtype
from ...labels import unpack_labels
from ..base import AbsaModel, AbsaOutput
from .configuration import Seq2PathConfig
from .generation import PathGeneration
from .grammar import PathGrammar
from .scoring import path_loss
from .stacks import Sublayers, TreeDecoder, encode

if TYPE_CHECKING:
    from ...tokenization.tokenizer import Seq2PathTokenizer

_ADAPTED_LAYERS = ["q", "k", "v", "o", "wi", "wi_0", "wi_1", "wo"]
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


class Seq2PathT5(AbsaModel, T5ForConditionalGeneration):
    """Seq2Path on any T5 or Flan-T5, fine-tuned in full or through a LoRA adapter.

    With an adapter, a checkpoint holds the adapter alone and names its backbone.
    """

    config_class = Seq2PathConfig
    supports_gradient_checkpointing = False

    @classmethod
    def from_backbone(cls, backbone: str, tokenizer: Seq2PathTokenizer, **settings: Any) -> Self:
        """An untrained model for the tokenizer's task. `settings` are config fields: `lora_rank=0` trains all weights."""
        settings = {"lora_rank": 16} | settings
        stock, _ = Seq2PathConfig.get_config_dict(backbone)
        if stock.get("model_type") != "t5":
            raise AbsaError(f"Seq2Path needs a T5 or Flan-T5 backbone, and {backbone} is not one.")
        config = Seq2PathConfig.from_dict(stock | {"task_specific_params": None} | settings)
        config.adopt_labels(tokenizer)
        if not config.lora_rank:
            return cls._load(backbone, config, dtype=torch.float32)
        if Path(backbone).is_dir():
            config.backbone = str(Path(backbone).resolve())
        else:
            config.backbone, config.backbone_revision = backbone, HfApi().resolve_revision(backbone).resolved
        return cls._adapted_backbone(config)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self:
        """As in transformers. An adapter's frozen backbone loads in the machine's best format, unless `dtype` is given."""
        if kwargs.get("dtype") in (torch.float16, "float16"):
            raise AbsaError("T5 overflows in float16. Use bfloat16 or float32.")
        hub = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
        config = kwargs.pop("config", None)
        if not isinstance(config, Seq2PathConfig):
            fields = {name: kwargs.pop(name) for name in kwargs.keys() - {"dtype"} if hasattr(Seq2PathConfig(), name)}
            config = Seq2PathConfig.from_pretrained(config or pretrained_model_name_or_path, **hub, **fields)
        if not config.lora_rank:
            return cls._load(pretrained_model_name_or_path, config, *args, **kwargs)
        weights = load_file(cached_file(pretrained_model_name_or_path, SAFE_WEIGHTS_NAME, **hub))
        model = cls._adapted_backbone(config, *args, **kwargs)
        missing, unexpected = model.load_state_dict(weights, strict=False)
        if unexpected or model._trained_weights() & set(missing):
            raise AbsaError(f"The weights in {pretrained_model_name_or_path} do not match its config.json.")
        model.config.name_or_path = model.name_or_path = str(pretrained_model_name_or_path)
        return model

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        if self.config.lora_rank:
            self._leave_out_backbone()
        super().save_pretrained(*args, **kwargs)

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
        labels: torch.Tensor | None = None,
        decoder_input_ids: torch.Tensor | None = None,
        encoder_outputs: Any = None,
        cache: Any = None,
        use_cache: bool | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput:
        """With the `labels` of `DataCollatorForAbsa`, the loss averaged over paths. Without them, T5's own forward."""
        if labels is None:
            stock = {"encoder_outputs": encoder_outputs, "cache": cache, "use_cache": use_cache}
            return super().forward(input_ids, attention_mask, decoder_input_ids, **stock, **kwargs)
        inputs = _inputs(input_ids, attention_mask, word_index)
        grammars = PathGrammar.for_batch(self.config, inputs["input_ids"], inputs["word_index"])
        decoder, _ = self._encode(inputs)
        return Seq2SeqLMOutput(loss=path_loss(decoder, grammars, unpack_labels(labels, self.config.categories)))

    @torch.no_grad()
    def generate(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        word_index: torch.Tensor | None = None,
        *,
        threshold: float | None = None,
        floor: float | None = None,
        num_beams: int | None = None,
        logits_processor: Sequence[LogitsProcessor] | None = None,
        **options: Any,
    ) -> AbsaOutput:
        """Find the paths of each sentence: by the tree search, or with `num_beams` by the stock beam search.

        `threshold` and `floor` override the config's. Other options are those of the stock `generate`.
        """
        inputs = _inputs(input_ids, attention_mask, word_index)
        threshold = self.config.threshold if threshold is None else threshold
        generation = PathGeneration(*self._encode(inputs), inputs, threshold, self.config.floor if floor is None else floor)
        if beams := num_beams or (options.get("generation_config") or self.generation_config).num_beams:
            return generation.by_beams(beams, logits_processor or [], options)
        return generation.by_tree(logits_processor or [], options)

    def _encode(self, inputs: dict[str, torch.Tensor]) -> tuple[TreeDecoder, torch.Tensor]:
        sublayers = Sublayers(self)
        encoded = encode(sublayers, inputs["input_ids"], inputs["attention_mask"])
        return TreeDecoder(sublayers, encoded, inputs["attention_mask"]), encoded

    @classmethod
    def _load(cls, source: Any, config: Seq2PathConfig, *args: Any, **kwargs: Any) -> Self:
        return super().from_pretrained(source, *args, config=config, **kwargs)

    @classmethod
    def _adapted_backbone(cls, config: Seq2PathConfig, *args: Any, **kwargs: Any) -> Self:
        """The frozen backbone with a fresh adapter."""
        kwargs |= {"revision": config.backbone_revision, "subfolder": "", "adapter_kwargs": None}
        if kwargs.get("dtype") in (None, "auto"):
            kwargs["dtype"] = fast_dtype()
        kwargs.setdefault("generation_config", GenerationConfig.from_model_config(config))
        model = cls._load(config.backbone, config, *args, **kwargs)
        lora = LoraConfig(r=config.lora_rank, lora_alpha=config.lora_alpha, target_modules=_ADAPTED_LAYERS)
        inject_adapter_in_model(lora, model)
        for weight in model.parameters():
            if weight.requires_grad:
                weight.data = weight.data.float()  # Small updates would be lost in bfloat16.
        model._leave_out_backbone()
        return model.eval()

    def _trained_weights(self) -> set[str]:
        return {name for name, weight in self.named_parameters() if weight.requires_grad or ".lora_" in name}

    def _leave_out_backbone(self) -> None:
        # Trainer reads this list too, when it loads a checkpoint into a live model.
        self._keys_to_ignore_on_save = self.state_dict().keys() - self._trained_weights()


def _inputs(
    input_ids: torch.Tensor | None, attention_mask: torch.Tensor | None, word_index: torch.Tensor | None
) -> dict[str, torch.Tensor]:
    if input_ids is None or attention_mask is None or word_index is None:
        raise AbsaError("The model needs all that its tokenizer returns: input_ids, attention_mask and word_index.")
    return {"input_ids": input_ids, "attention_mask": attention_mask, "word_index": word_index}
