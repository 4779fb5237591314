"""Taking back the steps in which an encoder collapses."""

import copy
from collections import deque
from typing import Any

import torch
from torch.nn import functional
from transformers import TrainerCallback

from ..errors import logger
from ..modeling.base import AbsaModel

_STEPS_BETWEEN_CHECKS = 10
_LEAST_SHARE_OF_SPREAD = 0.25


class CollapseGuard(TrainerCallback):
    """Goes back to sound weights, and halves the learning rates, when the encoder gives all pieces one state.

    An adapter can set off, at every piece, the huge activations that Flan-T5 keeps for a few. They drown the sentence
    and its gradients, so the encoder does not recover, while the decoder lowers the loss by guessing from the grammar.
    The checks draw no random number and change no weight, so a sound run is the same without them.
    """

    def __init__(self, model: AbsaModel, probe: list[int]) -> None:
        self.encoder, self.probe = model.get_encoder(), torch.tensor([probe])
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        # The latest sound state may be on the brink, so the way back leads to the one before it.
        self.sound: deque[tuple[list[torch.Tensor], dict[str, Any]]] = deque(maxlen=2)

    def on_train_begin(self, args: Any, state: Any, *_: Any, optimizer: torch.optim.Optimizer, **kwargs: Any) -> None:
        self.checked_step = state.global_step
        self.least_spread = _LEAST_SHARE_OF_SPREAD * self.spread()
        self.sound.clear()
        self._keep(optimizer)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if control.should_save or state.global_step % _STEPS_BETWEEN_CHECKS == 0:
            self._check(state.global_step, **kwargs)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step != self.checked_step:
            self._check(state.global_step, **kwargs)

    def _check(self, step: int, optimizer: torch.optim.Optimizer, lr_scheduler: Any, **kwargs: Any) -> None:
        self.checked_step = step
        if self.spread() >= self.least_spread:
            self._keep(optimizer)
        else:
            logger.warning("The encoder collapsed. Training goes on from earlier weights, at half the learning rate.")
            self._go_back(optimizer, lr_scheduler)

    @torch.no_grad()
    def spread(self) -> float:
        """The mean cosine distance between the states of the probe's pieces."""
        was_training = self.encoder.training
        states = self.encoder.eval()(self.probe.to(self.weights[0].device)).last_hidden_state[0]
        self.encoder.train(was_training)
        return 1 - functional.normalize(states.float()).mean(0).square().sum().item()

    def _keep(self, optimizer: torch.optim.Optimizer) -> None:
        self.sound.append(([weight.detach().clone() for weight in self.weights], copy.deepcopy(optimizer.state_dict())))

    @torch.no_grad()
    def _go_back(self, optimizer: torch.optim.Optimizer, scheduler: Any) -> None:
        if len(self.sound) > 1:
            self.sound.pop()
        weights, moments = self.sound[0]
        for weight, sound in zip(self.weights, weights, strict=True):
            weight.copy_(sound)
        groups = [group | {"lr": group["lr"] / 2} for group in optimizer.state_dict()["param_groups"]]
        optimizer.load_state_dict(copy.deepcopy(moments) | {"param_groups": groups})
        scheduler.base_lrs = [rate / 2 for rate in getattr(scheduler, "base_lrs", [])]
