"""The settings that every architecture has."""

from __future__ import annotations

from dataclasses import field
from typing import TYPE_CHECKING, Any

from transformers import PreTrainedConfig

from ..errors import AbsaError
from ..hub.shim import InstalledCode
from ..tasks import get_task

if TYPE_CHECKING:
    from ..tokenization.tokenizer import AbsaTokenizer

FORMAT_VERSION = 3


class AbsaConfig(InstalledCode, PreTrainedConfig):
    """Settings of any architecture.

    Args:
        task: one of `aste`, `aope`, `uabsa`, `tasd` and `acos`.
        categories: the categories of a task that has them.
        threshold: the score that a tuple must exceed.
        syntax: whether the encoder has SynGen's syntactic channel.
        syntax_graph, syntax_gate: whether that channel has its graph network, and its gate.
        backbone: the Hub id of the pretrained model, or `None` if that came from a folder.
        training_run: what the model card says about the training.
        format_version: the layout of the checkpoint.
    """

    task: str = "aste"
    categories: list[str] = field(default_factory=list)
    threshold: float = 0.5
    syntax: bool = False
    syntax_graph: bool = True
    syntax_gate: bool = True
    backbone: str | None = None
    training_run: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise AbsaError(
                f"This checkpoint has format {self.format_version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade absa-hf."
            )
        self.format_version = FORMAT_VERSION  # An earlier format only lacks fields, whose defaults suit it.
        self.check_task()
        # A backbone's config.json would otherwise leave its own type behind.
        kwargs.pop("model_type", None)
        super().__post_init__(**kwargs)

    def check_task(self) -> None:
        if "category" in get_task(self.task).elements and not self.categories:
            raise AbsaError(f"The task {self.task} needs at least one category.")

    def adopt_labels(self, tokenizer: AbsaTokenizer) -> None:
        """Take the task and the categories of a tokenizer."""
        self.task, self.categories = tokenizer.task, tokenizer.categories
        self.check_task()

    def begin_training_run(self) -> None:
        """Drop what is recorded of the last run, except for the credit that its data is due."""
        credits = [*self.training_run.get("earlier_data", []), self.training_run.get("data")]
        self.training_run = {"earlier_data": list(dict.fromkeys(filter(None, credits)))} if any(credits) else {}

    def change(self, settings: dict[str, Any]) -> None:
        """Set fields, refusing a misspelt name or the wrong kind of value."""
        for name, value in settings.items():
            if not hasattr(self, name):
                raise AbsaError(f"The config of {self.model_type} has no field {name!r}.")
            kind = type(getattr(self, name))
            if kind in (bool, int, float, list) and type(value) not in {kind, int if kind is float else kind}:
                raise AbsaError(f"The field {name} takes a value such as {getattr(self, name)}, not {value!r}.")
            setattr(self, name, float(value) if kind is float else value)
