"""The settings of `SynGenBartForPointerGeneration`."""

from transformers import BartConfig

from ...errors import AbsaError
from ...tasks import get_task
from ..configuration import AbsaConfig


class SynGenConfig(AbsaConfig, BartConfig):
    """A BART config with the settings of `AbsaConfig` and these. With `syntax=False` the model is SPAN-BART.

    Args:
        alpha: the share of the encoder's states in what a pointer is scored against. The rest is the word's embedding.
        pointer_dropout: the dropout inside the MLP of equation 11.
    """

    model_type = "syngen"

    threshold: float = 0.0
    syntax: bool = True
    alpha: float = 0.5
    pointer_dropout: float = 0.3

    def check_task(self) -> None:
        if "category" in get_task(self.task).elements:
            raise AbsaError(
                f"SynGen's pointers cannot express the categories of {self.task}. "
                "Use seq2path, or choose the task aste, aope or uabsa."
            )
