"""Train the general model in three stages. Run again after a kill, it resumes.

    python benchmarks/builtin_train.py runs/builtin [--until STAGE]

Each stage leaves a checkpoint in a folder of its name. Up to `left-out`, one DMASTE domain stays unseen, which makes
that a shorter trial of the recipe. `final` is the model to ship.
"""

import argparse
import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from builtin_data import DMASTE, LEFT_OUT, Pool, build_pool
from builtin_fit import fit_scores
from cells import SEED
from safetensors.torch import load_file
from transformers import AutoConfig, set_seed
from transformers.trainer import TRAINER_STATE_NAME
from transformers.utils import SAFE_WEIGHTS_NAME

import absa_hf
from absa_hf.tokenization.examples import Example
from absa_hf.training.recipes import RECIPES
from absa_hf.training.trainer import AbsaTrainer

RECIPE = replace(RECIPES["seq2path"], batch_size=24)
ADAPTER = {"lora_rank": 20, "lora_alpha": 40}  # The last stage's stays under 15 MB in float16.
DATA = (
    "ASTE V2, labelled by Xu et al. (2020); DMASTE, labelled by Xu et al. (2023); neutral sentences of SemEval 2014, "
    "labelled by Pontiki et al.; and model-written, model-labelled sentences"
)


@dataclass(frozen=True)
class Stage:
    domains: Sequence[str]
    epochs: int
    share: int
    """How many sentences an epoch has besides the pool's core."""
    learning_rate: float
    schedule: str = "linear"
    dropout: float = 0.1
    mines: bool = True
    copies: int = 2
    skipped_layers: Sequence[int] = ()
    most_invented: float = 1.0
    """A limit on the threshold's choice. About 4% of the validation sentences with no opinion do hold one."""


_SEEN = [name for name in DMASTE if name != LEFT_OUT]
STAGES = {
    # Without mining and dropout, a sentence costs half as much.
    "broad": Stage(_SEEN, 2, 5500, 1e-3, "constant_with_warmup", dropout=0.0, mines=False),
    "left-out": Stage(_SEEN, 2, 2500, 5e-4),
    # A trained decoder hardly misses these layers. One that lacks them from the start learns much more slowly.
    "final": Stage(DMASTE, 4, 1300, 4e-4, copies=4, skipped_layers=(1, 5, 7, 9), most_invented=0.12),
}


class PoolTrainer(AbsaTrainer):
    """Each epoch has the pool's core and the next share of the rest.

    Negatives for that share are mined just before its epoch, so the verdict learns from the mistakes that the model
    makes on text that it does not know by heart.
    """

    def __init__(self, *args: Any, pool: Pool, stage: Stage, **kwargs: Any) -> None:
        super().__init__(*args, mining_points=(), **kwargs)
        self.pool, self.stage = pool, stage
        self._deal(0)

    def _deal(self, epoch: int) -> list[Example]:
        share = islice(cycle(self.pool.rotating), epoch * self.stage.share, (epoch + 1) * self.stage.share)
        fresh = [replace(example, negatives=[]) for example in share]
        # In order of length, so that the sampler's lengths from the first epoch still hold.
        self.examples[:] = sorted(self.pool.core + fresh, key=lambda example: len(example.sentence.words))
        return fresh

    def _run_epoch(self, *args: Any, epoch: int, **kwargs: Any) -> None:
        fresh = self._deal(epoch)
        if self.stage.mines:
            self.mine(fresh, self.model.config.floor)
            if epoch % 2 == 0:
                self.mine(self.pool.core)
        super()._run_epoch(*args, epoch=epoch, **kwargs)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, *args: Any, **kwargs: Any) -> None:
        self._deal(round(json.loads(Path(resume_from_checkpoint, TRAINER_STATE_NAME).read_text())["epoch"]) - 1)
        super()._load_from_checkpoint(resume_from_checkpoint, *args, **kwargs)


def train(stage: Stage, folder: Path, previous: Path | None, pool_seed: int) -> None:
    start = time.monotonic()
    set_seed(SEED)
    settings: dict[str, Any] = ADAPTER | {"dropout_rate": stage.dropout, "skipped_layers": list(stage.skipped_layers)}
    model, tokenizer = absa_hf.new_model("seq2path", RECIPE.backbone, **settings)
    earlier = AutoConfig.from_pretrained(previous).training_run if previous else {}
    if previous:
        model.load_state_dict(load_file(previous / SAFE_WEIGHTS_NAME), strict=False)
    pool, work = build_pool(tokenizer, stage.domains, pool_seed, stage.copies), folder / "checkpoints"
    arguments = RECIPE.arguments(work, stage.epochs, SEED)
    arguments.learning_rate, arguments.lr_scheduler_type = stage.learning_rate, stage.schedule
    trainer = PoolTrainer(model, arguments, processing_class=tokenizer, pool=pool, stage=stage)
    trainer.train(resume_from_checkpoint=True)
    if stage.mines:
        fit_scores(model, tokenizer, stage.domains, stage.most_invented)
    minutes = round(earlier.get("minutes", 0) + (time.monotonic() - start) / 60, 1)
    model.config.training_run = {"data": DATA, "seed": SEED, "stage": folder.name, "minutes": minutes}
    trainer.save_model(folder)
    shutil.rmtree(work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--until", choices=STAGES, default="final")
    arguments, previous = parser.parse_args(), None
    for number, (name, stage) in enumerate(STAGES.items()):
        folder = arguments.output / name
        if not folder.exists() or (folder / "checkpoints").exists():
            train(stage, folder, previous, number)
        if name == arguments.until:
            break
        previous = folder


if __name__ == "__main__":
    main()
