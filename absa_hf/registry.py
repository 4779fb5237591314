"""The architectures, and their registration with transformers."""

from pathlib import Path
from typing import NamedTuple

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .modeling.base import AbsaModel
from .modeling.seq2path.modeling import Seq2PathT5
from .pipelines.absa import AbsaPipeline
from .tokenization.tokenizer import AbsaTokenizer, Seq2PathTokenizer

BUILTIN_MODEL = str(Path(__file__).parent / "builtin")


class Architecture(NamedTuple):
    model: type[AbsaModel]
    tokenizer: type[AbsaTokenizer]


ARCHITECTURES = {"seq2path": Architecture(Seq2PathT5, Seq2PathTokenizer)}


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
