"""The architectures: their registration with transformers, and how to start or load one by name."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, PreTrainedConfig
from transformers.pipelines import PIPELINE_REGISTRY

from .errors import AbsaError
from .modeling.base import AbsaModel
from .modeling.seq2path.modeling import Seq2PathT5
from .modeling.syngen.modeling import SynGenBartForPointerGeneration
from .pipelines.absa import AbsaPipeline
from .tokenization.tokenizer import AbsaTokenizer, Seq2PathTokenizer, SynGenTokenizer

BUILTIN_MODEL = str(Path(__file__).parent / "builtin")

Loaded = tuple[AbsaModel, AbsaTokenizer]


class Architecture(NamedTuple):
    model: type[AbsaModel]
    tokenizer: type[AbsaTokenizer]


ARCHITECTURES = {
    "seq2path": Architecture(Seq2PathT5, Seq2PathTokenizer),
    "syngen": Architecture(SynGenBartForPointerGeneration, SynGenTokenizer),
}


def register() -> None:
    for name, (model, tokenizer) in ARCHITECTURES.items():
        AutoConfig.register(name, model.config_class)
        AutoModel.register(model.config_class, model)
        AutoModelForSeq2SeqLM.register(model.config_class, model)
        AutoTokenizer.register(model.config_class, tokenizer)
    PIPELINE_REGISTRY.register_pipeline(
        "absa", AbsaPipeline, AutoModelForSeq2SeqLM, default={"model": (BUILTIN_MODEL, "main")}, type="text"
    )
    # With this mark, saving a pipeline would copy source files and make `trust_remote_code` mandatory.
    del AbsaPipeline._registered_impl


def new_model(
    architecture: str, backbone: str, task: str = "aste", categories: Iterable[str] = (), **settings: Any
) -> Loaded:
    """An untrained `seq2path` or `syngen` on a pretrained backbone, and its tokenizer. `settings` are config fields."""
    if architecture not in ARCHITECTURES:
        raise AbsaError(f"Unknown architecture {architecture!r}. The architectures are {', '.join(ARCHITECTURES)}.")
    model_class, tokenizer_class = ARCHITECTURES[architecture]
    _model_type(backbone)
    categories = list(categories)
    # The config speaks first about a task that it cannot do, before the parser is looked for.
    syntax = settings.get("syntax", model_class.config_class(task=task, categories=categories).syntax)
    # Some backbones, BART among them, leave it to their own tokenizer class to name the special tokens.
    stock = AutoTokenizer.from_pretrained(backbone)
    labels = {"task": task, "categories": categories, "syntax": syntax}
    tokenizer = tokenizer_class(tokenizer_object=stock.backend_tokenizer, **stock.special_tokens_map, **labels)
    return model_class.from_backbone(backbone, tokenizer, **settings), tokenizer


def load_checkpoint(source: str, **tokenizer_options: Any) -> Loaded:
    """A model and its tokenizer, with a short message where the Auto classes would give a long one."""
    if (model_type := _model_type(source)) not in ARCHITECTURES:
        raise AbsaError(f"{source} is not an absa-hf checkpoint. `absa train --backbone` makes one from a T5 or BART.")
    model_class, tokenizer_class = ARCHITECTURES[model_type]
    try:
        return model_class.from_pretrained(source), tokenizer_class.from_pretrained(source, **tokenizer_options)
    except SafetensorError as error:
        raise AbsaError(f"The weights in {source} are damaged: {error}") from error


def load_pipeline(model: str | None = None, **options: Any) -> AbsaPipeline:
    return AbsaPipeline(*load_checkpoint(model or BUILTIN_MODEL), task="absa", **options)


@cache
def shared_pipeline(model: str | None = None) -> AbsaPipeline:
    """This process's one pipeline for a checkpoint, so that a cluster's worker loads it once for all its tasks."""
    return load_pipeline(model)


def _model_type(source: str) -> str:
    try:
        return PreTrainedConfig.get_config_dict(source)[0]["model_type"]
    except (OSError, KeyError) as error:
        raise AbsaError(
            f"Found no model {source}: it is not a folder with a config.json, nor a Hub id in reach."
        ) from error
