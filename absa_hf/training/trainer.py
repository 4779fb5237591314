"""`AbsaTrainer`: negative mining, and selection on validation F1."""

import copy
import json
import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from transformers import Trainer, TrainerControl, TrainingArguments
from transformers.trainer import TRAINER_STATE_NAME, TRAINING_ARGS_NAME
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR, IntervalStrategy, SaveStrategy

from ..errors import AbsaError, logger
from ..hardware import reuse_freed_memory
from ..metric import score_tuples
from ..modeling.base import AbsaModel
from ..pipelines.extraction import Extractor
from ..schema import Row
from ..tokenization.collator import DataCollatorForAbsa
from ..tokenization.examples import Example, LabelReport, make_examples
from ..tokenization.tokenizer import AbsaTokenizer
from .averaging import WeightAverage
from .collapse import CollapseGuard
from .mining import MINING_FLOOR, load_negatives, mine_negatives, save_negatives
from .rates import give_own_rates

# Of two equally good thresholds, the one nearer to 0.5 is met first.
THRESHOLDS = sorted((step / 20 for step in range(1, 20)), key=lambda threshold: abs(threshold - 0.5))


class AbsaTrainer(Trainer):
    """A `Trainer` for rows of `{"text": ..., "tuples": [...]}`.

    It mines negatives for a model that learns from them, and scales each LoRA layer's learning rate to the weights
    that it adapts. Given an `eval_dataset`, it ends with the weights and the threshold that had the best F1 there,
    judged each epoch unless `args` sets `eval_strategy` or `save_steps`.

    Args:
        processing_class: the model's tokenizer. May be left out if `data_collator` is given.
        mining_points: when to mine, as fractions of the training. Each falls on the end of the next epoch.
        average_from: from this fraction of the training on, judge and save the mean of the weights at each validation.
        graph_learning_rate: the rate of the graph network, in a model with a syntactic channel.

    Attributes:
        label_report: how many gold tuples of `train_dataset` the model cannot learn from, and why.
    """

    control: TrainerControl
    _selection_metric = "f1"

    def __init__(
        self,
        model: AbsaModel,
        args: TrainingArguments | None = None,
        data_collator: DataCollatorForAbsa | None = None,
        train_dataset: Iterable[Row] | None = None,
        eval_dataset: Sequence[Row] | None = None,
        processing_class: AbsaTokenizer | None = None,
        *,
        mining_points: Sequence[float] = (0.1, 0.35, 0.6),
        average_from: float | None = None,
        graph_learning_rate: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        tokenizer = data_collator.tokenizer if processing_class is None and data_collator else processing_class
        if tokenizer is None:
            raise AbsaError("AbsaTrainer needs the model's tokenizer: pass it as processing_class.")
        collator = data_collator or DataCollatorForAbsa(tokenizer)
        self.mining_points = mining_points if tokenizer.uses_negatives and getattr(collator, "mined", True) else ()
        self.average_from, self.average = average_from, WeightAverage(model)
        self.graph_learning_rate = graph_learning_rate
        self.label_report = LabelReport()
        rows = [] if train_dataset is None else train_dataset
        self.examples = [example for row in rows for example in make_examples(row, tokenizer, self.label_report)]
        args = _selecting_on(
            self._selection_metric, args or TrainingArguments(), has_validation=eval_dataset is not None
        )
        args._n_gpu = min(args.n_gpu, 1)  # No DataParallel: several GPUs take a process each.
        super().__init__(model, args, collator, self.examples, eval_dataset, tokenizer, **kwargs)
        if getattr(model.config, "lora_rank", 0) and self.examples:
            longest = max(self.examples, key=lambda example: len(example.sentence.words))
            self.add_callback(CollapseGuard(model, tokenizer(longest.sentence)["input_ids"]))

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        """As in `Trainer`. `resume_from_checkpoint=True` takes the last whole checkpoint, or starts afresh."""
        if not any(example.gold for example in self.examples):
            raise AbsaError(f"There is nothing to learn from. {self.label_report}")
        if self.is_world_process_zero() and self.label_report != LabelReport():
            logger.warning(str(self.label_report))
        if resume_from_checkpoint is True:
            resume_from_checkpoint = last_whole_checkpoint(Path(self.args.output_dir))
        self.model.train()  # This clears a loaded checkpoint's record, so it comes before the new one.
        self.model.config.training_run.pop("validation", None)
        self.model.config.training_run |= {
            "sentences": len(self.examples),
            "epochs": self.args.num_train_epochs,
            "seed": self.args.seed,
        }
        if self.args.device.type == "cpu":
            reuse_freed_memory()
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_ours = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_ours:
            give_own_rates(optimizer, self.model, self.args.learning_rate, self.graph_learning_rate)
        return optimizer

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """The model writes its own card at each save."""

    def evaluate(
        self, eval_dataset: Sequence[Row] | None = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Precision, recall and F1. Only training chooses the threshold, so scoring a test set tunes nothing."""
        rows = list(self.eval_dataset if eval_dataset is None else eval_dataset)
        texts, gold = [row["text"] for row in rows], [row["tuples"] for row in rows]
        with PartialState().split_between_processes(texts) as share:
            findings = list(zip(texts, gather_object(self.extractor().review_findings(share)), strict=True))
        is_choosing = self.is_in_train and eval_dataset is None
        scores = {
            threshold: score_tuples([self.processing_class.to_dicts(*review, threshold) for review in findings], gold)
            for threshold in (THRESHOLDS if is_choosing else [self.model.config.threshold])
        }
        threshold = self.model.config.threshold = max(scores, key=lambda threshold: scores[threshold]["f1"])
        if is_choosing:
            self.model.config.training_run["validation"] = scores[threshold]
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in scores[threshold].items()}
        metrics[f"{metric_key_prefix}_threshold"] = threshold
        self.log(dict(metrics))
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def extractor(self) -> Extractor:
        return Extractor(self.model, self.processing_class, torch.bfloat16 if self.args.bf16 else torch.float32)

    def mine(self, examples: Sequence[Example], floor: float = MINING_FLOOR) -> None:
        is_quiet = self.args.disable_tqdm or not self.is_world_process_zero()
        mine_negatives(self.extractor(), examples, floor, is_quiet)

    def _run_epoch(self, *args: Any, epoch: int, steps_trained_in_current_epoch: int, **kwargs: Any) -> None:
        epochs = self.state.num_train_epochs
        # After a resume in mid-epoch, the checkpoint already has this epoch's negatives.
        is_fresh = epoch != kwargs["epochs_trained"] or not steps_trained_in_current_epoch
        if is_fresh and epoch in {math.ceil(point * epochs) for point in self.mining_points}:
            self.mine(self.examples)
            self.log({"mined_negatives": sum(len(example.negatives) for example in self.examples)})
        super()._run_epoch(*args, epoch=epoch, steps_trained_in_current_epoch=steps_trained_in_current_epoch, **kwargs)

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        is_late = self.average_from is not None and self.state.global_step > self.average_from * self.state.max_steps
        with self.average.updated_in_model() if is_late and self.control.should_evaluate else nullcontext():
            super()._maybe_log_save_evaluate(*args, **kwargs)

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(*args, **kwargs)
        lengths = [len(example.sentence.words) for example in self.examples]
        return LengthGroupedSampler(self.args.train_batch_size * self.args.gradient_accumulation_steps, lengths=lengths)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, *args: Any, **kwargs: Any) -> None:
        super()._load_from_checkpoint(resume_from_checkpoint, *args, **kwargs)
        load_negatives(self.examples, Path(resume_from_checkpoint))
        self.average.resume(Path(resume_from_checkpoint))

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        # A checkpoint rightly lacks frozen and tied weights.
        trained = self.average.weights
        load_result.missing_keys[:] = [name for name in load_result.missing_keys if name in trained]
        super()._issue_warnings_after_load(load_result)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        (Path(output_dir or self.args.output_dir) / TRAINING_ARGS_NAME).unlink(missing_ok=True)  # It is a pickle.

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            save_negatives(self.examples, Path(output_dir))
            self.average.save(Path(output_dir))

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        # Of equally good checkpoints the later one wins: small validation sets tie often, even at zero.
        if self.state.best_metric == metrics.get(f"eval_{self.args.metric_for_best_model}"):
            self.state.best_metric = None
        return super()._determine_best_metric(metrics, trial)

    def _load_best_model(self) -> None:
        super()._load_best_model()
        config = self.model.config
        best = config.from_pretrained(self.state.best_model_checkpoint)
        config.threshold, config.training_run = best.threshold, best.training_run


def last_whole_checkpoint(folder: Path) -> str | None:
    """The latest checkpoint that a kill did not cut short. Its state file is the last thing written."""
    steps = {}
    for state in folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*/{TRAINER_STATE_NAME}"):
        try:
            steps[json.loads(state.read_text())["global_step"]] = str(state.parent)
        except json.JSONDecodeError:
            continue
    return steps[max(steps)] if steps else None


def _selecting_on(metric: str, args: TrainingArguments, has_validation: bool) -> TrainingArguments:
    args = copy.copy(args)
    args.remove_unused_columns, args.use_cache = False, True
    if has_validation:
        if args.eval_strategy == IntervalStrategy.NO:
            is_paced = args.save_strategy == SaveStrategy.STEPS and args.save_steps != TrainingArguments.save_steps
            args.eval_strategy = IntervalStrategy.STEPS if is_paced else IntervalStrategy.EPOCH
            args.eval_steps = args.save_steps
        args.save_strategy, args.save_steps = SaveStrategy(args.eval_strategy.value), args.eval_steps or args.save_steps
        args.load_best_model_at_end, args.metric_for_best_model, args.greater_is_better = True, metric, metric != "loss"
    return args
