"""Seq2Path's Algorithm 1: train briefly, make the negatives once, then start again from the pretrained weights."""

import copy
import math
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from accelerate import PartialState
from transformers import Trainer
from transformers.trainer_utils import IntervalStrategy, SaveStrategy

from ..tokenization.collator import DataCollatorForAbsa
from ..tokenization.examples import LabelReport, make_examples
from .mining import NEGATIVES_FILE, load_negatives, save_negatives
from .trainer import AbsaTrainer

_SCOUTING_SHARE = 5 / 20


class PaperTrainer(AbsaTrainer):
    """Ends with the weights that had the least loss on validation, and leaves the threshold at true against false.

    The validation rows get negatives too. Without them, the best verdict would be one that always says true.
    """

    data_collator: DataCollatorForAbsa
    _selection_metric = "loss"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, mining_points=(), **kwargs)
        self.args.prediction_loss_only = True
        rows = self.eval_dataset or []
        self.held_out = [one for row in rows for one in make_examples(row, self.processing_class, LabelReport())]
        self.model.has_fixed_dtype = True  # No int8 in the loss that chooses the epoch.
        # The negatives are made once, in the given collator's amounts, and all of them are in every batch.
        self.source_of_negatives = self.data_collator
        self.data_collator = replace(self.data_collator, swaps=0, mined=sys.maxsize)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        folder, everything = Path(self.args.output_dir), self.examples + self.held_out
        if (folder / NEGATIVES_FILE).exists():
            load_negatives(everything, folder)
        else:
            if self.source_of_negatives.mined:
                self._scout(folder / "scout").mine(everything, floor=math.inf)
            for example in everything:
                example.negatives += self.source_of_negatives.swapped(example)
            PartialState().wait_for_everyone()
            if self.args.should_save:
                save_negatives(everything, folder)
                shutil.rmtree(folder / "scout", ignore_errors=True)
        output = super().train(*args, **kwargs)
        if self.held_out:
            scores = self.evaluate()
            validation = {name: scores[f"eval_{name}"] for name in ("precision", "recall", "f1")}
            self.model.config.training_run["validation"] = validation
        return output

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        return Trainer.evaluate(self, self.held_out) if self.is_in_train else super().evaluate(*args, **kwargs)

    def _scout(self, folder: Path) -> AbsaTrainer:
        """Step 1: a copy of the model, trained on the gold paths alone."""
        args = copy.copy(self.args)
        args.output_dir, args.num_train_epochs = str(folder), math.ceil(_SCOUTING_SHARE * args.num_train_epochs)
        args.eval_strategy, args.save_strategy = IntervalStrategy.NO, SaveStrategy.EPOCH
        args.load_best_model_at_end, args.metric_for_best_model = False, None
        scout = AbsaTrainer(copy.deepcopy(self.model), args, replace(self.data_collator, mined=0))
        scout.examples += self.examples
        scout.train(resume_from_checkpoint=True)
        return scout
