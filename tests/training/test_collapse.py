import pytest
import torch
from transformers import TrainerCallback, TrainingArguments

from absa_hf import AbsaTrainer
from absa_hf.training.collapse import CollapseGuard
from tests.support import lessons

HARDWARE = {"cpu": {"use_cpu": True}, "cpu-bfloat16": {"use_cpu": True, "bf16": True}}
if torch.cuda.is_available():
    HARDWARE |= {"gpu": {}, "gpu-bfloat16": {"bf16": True}, "gpu-float16": {"fp16": True}}


class Collapse(TrainerCallback):
    """As in a real collapse, an adapter adds one huge vector to the state of every piece."""

    def __init__(self, step):
        self.step = step

    @torch.no_grad()
    def on_optimizer_step(self, args, state, control, model, **kwargs):
        if state.global_step + 1 == self.step:
            layer = model.encoder.block[0].layer[1].DenseReluDense
            for factor in ("lora_A", "lora_B"):
                gate, value, output = (
                    getattr(one, factor).default.weight for one in (layer.wi_0, layer.wi_1, layer.wo)
                )
                value.copy_(gate.normal_(std=10))
                output.fill_(1)


@pytest.fixture
def train(untrained, tmp_path):
    def run(collapse_at=None, is_guarded=True, batch_size=1, hardware="cpu"):
        model, tokenizer = untrained(lora_rank=4, dropout_rate=0.1)
        if "bf16" in HARDWARE[hardware]:  # Such a machine loads the frozen weights in that format.
            for weight in (weight for weight in model.parameters() if not weight.requires_grad):
                weight.data = weight.data.bfloat16()
        options = {"max_steps": 24, "per_device_train_batch_size": batch_size, "lr_scheduler_type": "constant"}
        arguments = TrainingArguments(tmp_path, learning_rate=1e-4, save_strategy="no", **HARDWARE[hardware], **options)
        trainer = AbsaTrainer(
            model, arguments, None, lessons(), None, tokenizer, mining_points=(), callbacks=[Collapse(collapse_at)]
        )
        if not is_guarded:
            trainer.remove_callback(CollapseGuard)
        trainer.train()
        return trainer

    return run


def likeness(trainer):
    batch = trainer.processing_class(["The soup was great, but the waiter was slow."], return_tensors="pt")
    states = trainer.model.eval().encoder(batch["input_ids"].to(trainer.model.device)).last_hidden_state[0]
    return torch.cosine_similarity(states[:-1], states[1:]).mean()


@pytest.mark.parametrize(("step", "hardware"), [(1, "cpu"), (24, "cpu"), *((13, name) for name in HARDWARE)])
def test_a_collapse_is_taken_back_and_halves_the_rates(train, step, hardware):
    unguarded, guarded = train(step, is_guarded=False, hardware=hardware), train(step, hardware=hardware)
    assert likeness(unguarded) > 0.99 and likeness(guarded) < 0.7
    halved = [group["lr"] / 2 for group in unguarded.optimizer.param_groups]
    assert [group["lr"] for group in guarded.optimizer.param_groups] == halved


def test_a_sound_run_is_the_same_without_the_guard(train):
    torch.testing.assert_close(train().model.state_dict(), train(is_guarded=False).model.state_dict(), rtol=0, atol=0)


def test_a_step_that_ends_an_epoch_is_checked_once(train, monkeypatch):
    checks, spread = [], CollapseGuard.spread
    monkeypatch.setattr(CollapseGuard, "spread", lambda guard: checks.append(guard) or spread(guard))
    steps = train(batch_size=100).state.global_step
    assert len(checks) == 1 + steps
