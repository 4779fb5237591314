"""Aspect-based sentiment analysis as a native Hugging Face task.

Importing the package registers its models, its tokenizers and the `absa` pipeline with transformers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import AbsaError
from .metric import METRIC_PATH, score_tuples
from .modeling.seq2path.configuration import Seq2PathConfig
from .modeling.seq2path.modeling import Seq2PathT5
from .modeling.seq2path.processors import ConstrainedPathLogitsProcessor, DiscriminativePruningLogitsProcessor
from .modeling.syngen.configuration import SynGenConfig
from .modeling.syngen.modeling import SynGenBartForPointerGeneration
from .modeling.syngen.pointers import PointerLogitsProcessor
from .modeling.syntax import SyntacticChannel
from .pipelines.absa import AbsaPipeline
from .registry import BUILTIN_MODEL, new_model, register, shared_pipeline
from .tokenization.collator import DataCollatorForAbsa
from .tokenization.tokenizer import Seq2PathTokenizer, SynGenTokenizer

if TYPE_CHECKING:
    from .dataset_scripts.builder import load_benchmark
    from .dataset_scripts.export import export_benchmark
    from .dataset_scripts.labelled import load_data
    from .report.marks import highlight
    from .report.summary import summarize
    from .training.run import train
    from .training.trainer import AbsaTrainer

__version__ = "0.1.0"
__all__ = [
    "BUILTIN_MODEL",
    "METRIC_PATH",
    "AbsaError",
    "AbsaPipeline",
    "AbsaTrainer",
    "ConstrainedPathLogitsProcessor",
    "DataCollatorForAbsa",
    "DiscriminativePruningLogitsProcessor",
    "PointerLogitsProcessor",
    "Seq2PathConfig",
    "Seq2PathT5",
    "Seq2PathTokenizer",
    "SynGenBartForPointerGeneration",
    "SynGenConfig",
    "SynGenTokenizer",
    "SyntacticChannel",
    "export_benchmark",
    "highlight",
    "load_benchmark",
    "load_data",
    "new_model",
    "score_tuples",
    "shared_pipeline",
    "summarize",
    "train",
]
# These are of no use for inference, and some are slow to import.
_LAZY = {
    "AbsaTrainer": ".training.trainer",
    "export_benchmark": ".dataset_scripts.export",
    "highlight": ".report.marks",
    "load_benchmark": ".dataset_scripts.builder",
    "load_data": ".dataset_scripts.labelled",
    "summarize": ".report.summary",
    "train": ".training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)


register()
