"""How each architecture is trained by default."""

from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import TrainingArguments

from ..hardware import fast_dtype


@dataclass(frozen=True)
class Recipe:
    backbone: str
    epochs: int
    learning_rate: float
    batch_size: int

    def arguments(self, folder: Path, epochs: int, seed: int) -> TrainingArguments:
        has_accelerator = torch.accelerator.is_available()
        return TrainingArguments(
            str(folder),
            num_train_epochs=epochs,
            learning_rate=self.learning_rate,
            warmup_steps=0.05,
            per_device_train_batch_size=self.batch_size,
            bf16=fast_dtype() == torch.bfloat16,
            use_cpu=not has_accelerator,
            dataloader_pin_memory=has_accelerator,
            logging_strategy="epoch",
            save_strategy="epoch",
            save_total_limit=2,
            seed=seed,
            report_to="none",
        )


RECIPES = {"seq2path": Recipe("google/flan-t5-base", epochs=12, learning_rate=7e-4, batch_size=8)}
