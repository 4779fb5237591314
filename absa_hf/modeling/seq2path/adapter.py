"""Seq2Path with a LoRA adapter: a frozen backbone, and a checkpoint that holds only what was trained."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import save_file

if TYPE_CHECKING:
    from .modeling import Seq2PathT5

BACKBONE_VARIANT = "backbone"
"""A backbone that is not on the Hub travels in the checkpoint, as `model.backbone.safetensors`."""

_ADAPTED_LAYERS = ["q", "k", "v", "o", "wi", "wi_0", "wi_1", "wo"]


def add_adapter(model: Seq2PathT5) -> None:
    """Freeze the model and give each linear layer of its blocks a fresh adapter."""
    config = model.config
    inject_adapter_in_model(
        LoraConfig(r=config.lora_rank, lora_alpha=config.lora_alpha, target_modules=_ADAPTED_LAYERS), model
    )
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()  # Small updates would be lost in bfloat16.


def trained_weights(model: Seq2PathT5) -> set[str]:
    """The names of the adapter, the syntactic channel, and whatever a user has unfrozen."""
    return {
        name
        for name, weight in model.named_parameters()
        if weight.requires_grad or ".lora_" in name or name.startswith("syntax.")
    }


def save_backbone(model: Seq2PathT5, folder: Path) -> None:
    weights = {
        name.replace(".base_layer", ""): weight.detach()
        for name, weight in model.named_parameters()
        if ".lora_" not in name and not name.startswith("syntax.")
    }
    save_file(weights, folder / f"model.{BACKBONE_VARIANT}.safetensors", {"format": "pt"})
