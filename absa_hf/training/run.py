"""A whole training run, from labelled data to a saved model. Run again after a kill, it resumes."""

import hashlib
import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from accelerate import PartialState
from huggingface_hub import create_repo, get_token
from transformers import set_seed
from transformers.trainer import TRAINER_STATE_NAME
from transformers.utils import CONFIG_NAME

from ..dataset_scripts.catalogue import BENCHMARKS
from ..dataset_scripts.labelled import DataSource, load_data
from ..dataset_scripts.splits import training_splits
from ..errors import AbsaError
from ..pipelines.absa import AbsaPipeline
from ..registry import ARCHITECTURES, BUILTIN_MODEL, Loaded, load_checkpoint, new_model
from ..schema import Row
from ..tasks import infer_task
from ..tokenization.collator import DataCollatorForAbsa
from ..tokenization.sentences import split_sentences
from .mining import NEGATIVES_FILE
from .recipes import NAMED_RECIPES, RECIPES

_WORK_FOLDER = "checkpoints"
# For each choice of negatives, what the collator leaves out.
_NEGATIVES = {"both": {}, "swaps": {"mined": 0}, "mined": {"swaps": 0}}


def train(
    data: DataSource,
    output: str | Path,
    model: str | None = None,
    *,
    recipe: str = "default",
    backbone: str | None = None,
    task: str | None = None,
    epochs: int | None = None,
    seed: int = 42,
    negatives: str = "both",
    push_to_hub: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> AbsaPipeline:
    """Train a model, save it in `output`, and return its pipeline. This is `absa train`.

    Args:
        data: anything that `load_data` reads.
        model: `seq2path` or `syngen` to start from a backbone, or a checkpoint to fine-tune. The default is `seq2path`
            for a benchmark, a `backbone` or a `recipe`, and otherwise the built-in model.
        recipe: `default`, or `paper` for Seq2Path as its authors trained it.
        negatives: the false paths that Seq2Path learns from: `swaps`, `mined` or `both`.
        push_to_hub: a repository to publish the model to. It is created before training, which checks the login.
        settings: fields of the config, for a model that starts from a backbone.
    """
    output, settings = Path(output), dict(settings or {})
    benchmark = data if isinstance(data, str) and data in BENCHMARKS else None
    named = NAMED_RECIPES.get(_one_of(recipe, ["default", *NAMED_RECIPES], "recipe"))
    amounts = _NEGATIVES[_one_of(negatives, _NEGATIVES, "negatives")]
    start = model or ("seq2path" if benchmark or backbone or named else BUILTIN_MODEL)
    if start not in ARCHITECTURES and (backbone or settings):
        raise AbsaError(f"A backbone or a config field applies only to --model {' or '.join(ARCHITECTURES)}.")
    if named:
        if start != "seq2path":
            raise AbsaError(f"The recipe {recipe} applies only to --model seq2path.")
        backbone, settings = backbone or named.backbone, {**named.settings, **settings}
    if (output / CONFIG_NAME).exists() or output.is_file():
        raise AbsaError(f"{output} already holds a model or is a file. Choose another folder, or delete it first.")
    if push_to_hub and get_token() is None:
        raise AbsaError("To push to the Hub, log in first: run `hf auth login`, or set HF_TOKEN.")

    rows, validation = training_splits(load_data(data, task), seed)
    set_seed(seed)
    network, tokenizer = _starting_point(start, backbone, rows + validation, settings)
    if amounts and not tokenizer.uses_negatives:
        raise AbsaError(f"A choice of negatives does not apply to {network.config.model_type}, which uses none.")
    if push_to_hub:
        create_repo(push_to_hub, exist_ok=True)
    plan, work = named or RECIPES[network.config.model_type], output / _WORK_FOLDER
    if start not in ARCHITECTURES:
        plan = plan.for_checkpoint()
    epochs = epochs or plan.epochs_for(sum(len(split_sentences(row["text"])) for row in rows))
    arguments, collator = plan.arguments(work, epochs, seed), DataCollatorForAbsa(tokenizer, **amounts)
    trainer = plan.trainer(network, arguments, collator, rows, validation or None, average_from=plan.average_from)
    network.train()  # This clears the last run's record, so it comes before the new one.
    network.config.training_run["data"] = _describe(benchmark)
    with PartialState().main_process_first():
        _claim(work, [start, repr(plan), backbone, epochs, seed, negatives, settings, rows, validation])
    trainer.train(resume_from_checkpoint=True)

    absa = AbsaPipeline(network.eval(), tokenizer, task="absa", device=network.device)
    if trainer.is_world_process_zero():
        trainer.save_model(str(work / "final"))
        # The config comes last, so the folder looks like a model only once all of it is there.
        for file in sorted((work / "final").iterdir(), key=lambda file: file.name == CONFIG_NAME):
            if not (file.name == "README.md" and (output / file.name).exists()):
                file.replace(output / file.name)
        shutil.rmtree(work)
        if push_to_hub:
            absa.push_to_hub(push_to_hub)
    return absa


def _one_of(value: str, choices: Collection[str], name: str) -> str:
    if value not in choices:
        raise AbsaError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
    return value


def _starting_point(start: str, backbone: str | None, rows: Sequence[Row], settings: dict[str, Any]) -> Loaded:
    task = infer_task(rows)
    categories = sorted({one["category"] for row in rows for one in row["tuples"] if "category" in one})
    if start in ARCHITECTURES:
        return new_model(start, backbone or RECIPES[start].backbone, task.name, categories, **settings)
    network, tokenizer = load_checkpoint(start, task=task.name, categories=categories)
    network.config.adopt_labels(tokenizer)
    return network, tokenizer


def _describe(benchmark: str | None) -> str:
    return f"`{benchmark}`, {BENCHMARKS[benchmark].credit}" if benchmark else "Its author's own labelled data"


def _claim(work: Path, run: list[Any]) -> None:
    """Mark the folder of checkpoints as this run's, unless it holds something else."""
    mark, digest = work / "run.sha256", hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()
    if not mark.exists() and work.exists() and any(work.iterdir()):
        raise AbsaError(f"{work} is in the way: training needs that name for a folder of its own.")
    has_progress = any(work.rglob(TRAINER_STATE_NAME)) or (work / NEGATIVES_FILE).exists()
    if has_progress and mark.read_text() != digest:
        raise AbsaError(
            f"{work} holds an unfinished run with other data or settings. Repeat its command, or delete that folder."
        )
    work.mkdir(parents=True, exist_ok=True)
    mark.write_text(digest)
