"""The mean of a model's weights over its later epochs, which is steadier than any one of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn

_FILE_NAME = "latest_weights.safetensors"


class WeightAverage:
    """A second set of the trainable weights: the mean while the model trains, and the latest while it is judged."""

    def __init__(self, model: nn.Module) -> None:
        self.weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.other: dict[str, torch.Tensor] = {}
        self.count = 0

    @contextmanager
    def updated_in_model(self) -> Iterator[None]:
        """Add the latest weights to the mean, and let the model hold the mean for a while."""
        self.count += 1
        for name, weight in self.weights.items():
            self.other.setdefault(name, weight.detach().clone()).lerp_(weight.detach(), 1 / self.count)
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def save(self, checkpoint: Path) -> None:
        """Beside a checkpoint of the mean, save the latest weights, from which training goes on."""
        if self.count:
            save_file(self.other, checkpoint / _FILE_NAME, {"count": str(self.count)})

    def resume(self, checkpoint: Path) -> None:
        """Given a model that has loaded the checkpoint, put the latest weights back in it."""
        if (checkpoint / _FILE_NAME).exists():
            with safe_open(checkpoint / _FILE_NAME, "pt") as file:
                self.count = int(file.metadata()["count"])
                self.other = {
                    name: file.get_tensor(name).to(weight, copy=True) for name, weight in self.weights.items()
                }
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for name, weight in self.weights.items():
            held = weight.clone()
            weight.copy_(self.other[name])
            self.other[name] = held
