"""How each architecture is trained by default."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path

import torch
from transformers import TrainingArguments

from ..hardware import fast_dtype

_MIN_EPOCHS, _MAX_EPOCHS = 3, 60
_MOST_CHECKPOINTS = 12


@dataclass(frozen=True)
class Recipe:
    backbone: str
    learning_rate: float
    batch_size: int
    epochs: int
    steps: tuple[int, int]
    """The fewest and the most steps. Data too small or too large for `epochs` gets more or fewer epochs."""
    average_from: float | None

    def epochs_for(self, sentences: int) -> int:
        fewest, most = (ceil(steps / max(ceil(sentences / self.batch_size), 1)) for steps in self.steps)
        return max(min(max(self.epochs, fewest), most, _MAX_EPOCHS), _MIN_EPOCHS)

    def arguments(self, folder: Path, epochs: int, seed: int) -> TrainingArguments:
        has_accelerator = torch.accelerator.is_available()
        return TrainingArguments(
            str(folder),
            num_train_epochs=epochs,
            learning_rate=self.learning_rate,
            warmup_steps=0.05,
            per_device_train_batch_size=self.batch_size,
            train_sampling_strategy="group_by_length",
            bf16=fast_dtype() == torch.bfloat16,
            use_cpu=not has_accelerator,
            dataloader_pin_memory=has_accelerator,
            logging_strategy="epoch",
            save_strategy="epoch" if epochs <= _MOST_CHECKPOINTS else "steps",
            save_steps=1 / _MOST_CHECKPOINTS,
            save_total_limit=2,
            seed=seed,
            report_to="none",
            disable_tqdm=False,
        )


RECIPES = {
    "seq2path": Recipe("google/flan-t5-base", 1e-3, batch_size=16, epochs=7, steps=(100, 2500), average_from=0.55),
    "syngen": Recipe("facebook/bart-base", 1e-4, batch_size=16, epochs=24, steps=(400, 5000), average_from=1 / 3),
}
