"""A whole training run, from labelled data to a saved model. Run again after a kill, it resumes."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from accelerate import PartialState
from huggingface_hub import create_repo, get_token
from transformers import set_seed
from transformers.utils import CONFIG_NAME

from ..dataset_scripts.catalogue import BENCHMARKS
from ..dataset_scripts.labelled import DataSource, load_data
from ..dataset_scripts.splits import training_splits
from ..errors import AbsaError
from ..pipelines.absa import AbsaPipeline
from ..registry import ARCHITECTURES, BUILTIN_MODEL, Loaded, load_checkpoint, new_model
from ..schema import Row
from ..tasks import infer_task
from ..tokenization.sentences import split_sentences
from .recipes import RECIPES
from .trainer import AbsaTrainer, last_whole_checkpoint

_WORK_FOLDER = "checkpoints"


def train(
    data: DataSource,
    output: str | Path,
    model: str | None = None,
    *,
    backbone: str | None = None,
    task: str | None = None,
    epochs: int | None = None,
    seed: int = 42,
    push_to_hub: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> AbsaPipeline:
    """Train with the default recipe, save the model in `output`, and return its pipeline. This is `absa train`.

    Args:
        data: anything that `load_data` reads.
        model: `seq2path` or `syngen` to start from a backbone, or a checkpoint to fine-tune. The default is `seq2path`
            for a benchmark or a `backbone`, and otherwise the built-in model.
        push_to_hub: a repository to publish the model to. It is created before training, which checks the login.
        settings: fields of the config, for a model that starts from a backbone.
    """
    output, settings = Path(output), dict(settings or {})
    benchmark = data if isinstance(data, str) and data in BENCHMARKS else None
    start = model or ("seq2path" if benchmark or backbone else BUILTIN_MODEL)
    if start not in ARCHITECTURES and (backbone or settings):
        raise AbsaError(f"A backbone or a config field applies only to --model {' or '.join(ARCHITECTURES)}.")
    if (output / CONFIG_NAME).exists() or output.is_file():
        raise AbsaError(f"{output} already holds a model or is a file. Choose another folder, or delete it first.")
    if push_to_hub and get_token() is None:
        raise AbsaError("To push to the Hub, log in first: run `hf auth login`, or set HF_TOKEN.")

    rows, validation = training_splits(load_data(data, task), seed)
    set_seed(seed)
    network, tokenizer = _starting_point(start, backbone, rows + validation, settings)
    if push_to_hub:
        create_repo(push_to_hub, exist_ok=True)
    recipe, work = RECIPES[network.config.model_type], output / _WORK_FOLDER
    epochs = epochs or recipe.epochs_for(sum(len(split_sentences(row["text"])) for row in rows))
    arguments = recipe.arguments(work, epochs, seed)
    trainer = AbsaTrainer(
        network, arguments, None, rows, validation or None, tokenizer, average_from=recipe.average_from
    )
    network.config.training_run["data"] = _describe(benchmark)
    with PartialState().main_process_first():
        _claim(work, [start, backbone, epochs, seed, settings, rows, validation])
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
    if last_whole_checkpoint(work) and mark.read_text() != digest:
        raise AbsaError(
            f"{work} holds an unfinished run with other data or settings. Repeat its command, or delete that folder."
        )
    work.mkdir(parents=True, exist_ok=True)
    mark.write_text(digest)
