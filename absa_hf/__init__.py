"""Aspect-based sentiment analysis as a native Hugging Face task.

Importing the package registers its models, its tokenizers and the `absa` pipeline with transformers.
"""

from .dataset_scripts.builder import load_benchmark
from .errors import AbsaError
from .metric import score_tuples
from .modeling.seq2path.configuration import Seq2PathConfig
from .modeling.seq2path.modeling import Seq2PathT5
from .modeling.seq2path.processors import ConstrainedPathLogitsProcessor, DiscriminativePruningLogitsProcessor
from .pipelines.absa import AbsaPipeline
from .registry import BUILTIN_MODEL, register
from .tokenization.collator import DataCollatorForAbsa
from .tokenization.tokenizer import Seq2PathTokenizer
from .training.trainer import AbsaTrainer

__version__ = "0.1.0"
__all__ = [
    "BUILTIN_MODEL",
    "AbsaError",
    "AbsaPipeline",
    "AbsaTrainer",
    "ConstrainedPathLogitsProcessor",
    "DataCollatorForAbsa",
    "DiscriminativePruningLogitsProcessor",
    "Seq2PathConfig",
    "Seq2PathT5",
    "Seq2PathTokenizer",
    "load_benchmark",
    "score_tuples",
]

register()
