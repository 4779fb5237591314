"""The recipes: each architecture's default, and those that `--recipe` names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import ceil, inf
from pathlib import Path
from typing import Any, Self

import torch
from transformers import TrainingArguments

from ..hardware import fast_dtype
from .paper import PaperTrainer
from .trainer import AbsaTrainer

_MIN_EPOCHS, _MAX_EPOCHS = 3, 60
_MOST_CHECKPOINTS = 12


@dataclass(frozen=True)
class Recipe:
    backbone: str
    learning_rate: float
    batch_size: int
    epochs: int
    steps: tuple[int, int] | None = None
    """The fewest and the most steps. Data too small or too large for `epochs` gets more or fewer epochs."""
    average_from: float | None = None
    tuning_share: float = 1.0
    """The share of the rate that a trained checkpoint gets. At the full rate, it can lose more than it learns."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the model's config."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the `TrainingArguments`."""
    trainer: type[AbsaTrainer] = AbsaTrainer

    def epochs_for(self, sentences: int) -> int:
        if self.steps is None:
            return self.epochs
        fewest, most = (ceil(steps / max(ceil(sentences / self.batch_size), 1)) for steps in self.steps)
        return max(min(max(self.epochs, fewest), most, _MAX_EPOCHS), _MIN_EPOCHS)

    def for_checkpoint(self) -> Self:
        return replace(self, learning_rate=self.tuning_share * self.learning_rate)

    def arguments(self, folder: Path, epochs: int, seed: int) -> TrainingArguments:
        has_accelerator = torch.accelerator.is_available()
        fields = {
            "num_train_epochs": epochs,
            "learning_rate": self.learning_rate,
            "warmup_steps": 0.05,
            "per_device_train_batch_size": self.batch_size,
            "train_sampling_strategy": "group_by_length",
            "bf16": fast_dtype() == torch.bfloat16,
            "use_cpu": not has_accelerator,
            "dataloader_pin_memory": has_accelerator,
            "logging_strategy": "epoch",
            "save_strategy": "epoch" if epochs <= _MOST_CHECKPOINTS else "steps",
            "save_steps": 1 / _MOST_CHECKPOINTS,
            "save_total_limit": 2,
            "seed": seed,
            "report_to": "none",
            "disable_tqdm": False,
        }
        return TrainingArguments(str(folder), **fields | dict(self.overrides))


RECIPES = {
    "seq2path": Recipe(
        "google/flan-t5-base", 1e-3, batch_size=16, epochs=7, steps=(100, 2500), average_from=0.55, tuning_share=0.2
    ),
    "syngen": Recipe("facebook/bart-base", 1e-4, batch_size=16, epochs=24, steps=(400, 5000), average_from=1 / 3),
}
"""The default of each architecture."""

NAMED_RECIPES = {
    "paper": Recipe(
        "google-t5/t5-base",
        1e-4,
        batch_size=8,
        epochs=20,
        settings={"lora_rank": 0, "flat_tokens": True, "empty_path": False, "floor": inf, "floor_verdict": 0.0},
        overrides={
            "lr_scheduler_type": "constant",
            "warmup_steps": 0,
            "train_sampling_strategy": "random",
            "save_strategy": "epoch",
        },
        trainer=PaperTrainer,
    ),
}
"""Other ways to train Seq2Path from a backbone."""
