import re
import sys
from functools import partial

import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer, Trainer, TrainerCallback, TrainingArguments, pipeline

import absa_hf
from absa_hf import AbsaTrainer, DataCollatorForAbsa
from absa_hf.training import mining
from tests.support import lessons, run, texts

ROWS = lessons()


def arguments(folder, **options):
    return TrainingArguments(folder, **{"use_cpu": True, "learning_rate": 1e-3, "disable_tqdm": True} | options)


def load(checkpoint):
    return AutoModel.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint)


def test_accumulation_gives_the_loss_and_the_step_of_a_larger_batch(untrained, architecture, tmp_path):
    whole_review = {"text": f"{ROWS[0]['text']} We left. We slept.", "tuples": ROWS[0]["tuples"]}

    def train(batch_size):
        model, tokenizer = untrained(architecture)
        options = {"per_device_train_batch_size": batch_size, "gradient_accumulation_steps": 4 // batch_size}
        options |= {"max_steps": 1, "optim": "sgd", "max_grad_norm": 0, "remove_unused_columns": False}
        rows, collator = Dataset.from_list([whole_review, *ROWS[1:]]), DataCollatorForAbsa(tokenizer)
        trainer = Trainer(model, arguments(tmp_path, save_strategy="no", **options), collator, rows)
        return trainer.train().training_loss, model.state_dict()

    torch.testing.assert_close(train(1), train(4), atol=1e-5, rtol=1e-5)


def test_a_lone_process_leaves_further_gpus_alone(checkpoint, tmp_path):
    model, tokenizer = load(checkpoint)
    options = arguments(tmp_path, per_device_train_batch_size=2, num_train_epochs=1)
    options._n_gpu = 4  # As transformers sets it on a machine with that many.
    trainer = AbsaTrainer(model, options, None, ROWS, None, tokenizer)
    assert trainer.train().global_step == len(ROWS) / 2 and trainer.model_wrapped is model


def test_mining_keeps_only_wrong_tuples_and_the_collator_uses_them(taught, tmp_path):
    model, tokenizer = load(taught())
    rows = [{"text": ROWS[0]["text"], "tuples": ROWS[0]["tuples"][:1]}]
    trainer = AbsaTrainer(
        model, arguments(tmp_path, num_train_epochs=1), None, rows, None, tokenizer, mining_points=[0]
    )
    trainer.train()
    (example,) = trainer.examples
    assert example.negatives[0].aspect == (6, 7)  # The waiter, whom these labels leave out.
    assert not set(example.negatives) & set(example.gold)
    verdicts = DataCollatorForAbsa(tokenizer, swaps=0)([example])["labels"][0, :, -1]
    assert verdicts.tolist() == [0] * len(example.negatives) + [1]


@pytest.mark.parametrize("is_quiet", [False, True])
def test_mining_shows_its_progress_where_training_does(taught, tmp_path, capsys, monkeypatch, is_quiet):
    monkeypatch.setattr(mining, "tqdm", partial(mining.tqdm, mininterval=0))  # A tiny model ends before a redraw.
    model, tokenizer = load(taught())
    options = arguments(tmp_path, num_train_epochs=1, save_strategy="no", disable_tqdm=is_quiet)
    AbsaTrainer(model, options, None, ROWS, None, tokenizer, mining_points=[0]).train()
    shown = re.findall(r"Mining negatives: +(\d+)%", capsys.readouterr().err)
    assert shown == ([] if is_quiet else ["0", "100"])


def test_the_best_checkpoint_and_its_threshold_are_kept(checkpoint, tmp_path):
    model, tokenizer = load(checkpoint)
    flipped = [row | {"tuples": [one | {"sentiment": "neutral"} for one in row["tuples"]]} for row in ROWS]
    options = arguments(tmp_path, num_train_epochs=12, learning_rate=4e-3, warmup_steps=2, save_total_limit=1)
    trainer = AbsaTrainer(model, options, train_dataset=flipped, eval_dataset=ROWS, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()

    history = [entry for entry in trainer.state.log_history if "eval_f1" in entry]
    best = max(reversed(history), key=lambda entry: entry["eval_f1"])
    assert best["eval_f1"] == 100 > history[-1]["eval_f1"]
    absa = pipeline("absa", model=str(tmp_path), dtype=torch.float32)
    assert absa.model.config.threshold == best["eval_threshold"]
    assert absa.model.config.training_run["validation"]["f1"] == 100
    assert absa_hf.score_tuples(absa(texts(ROWS)), [row["tuples"] for row in ROWS])["f1"] == 100
    assert not list(tmp_path.glob("*.bin"))


def test_validation_moves_the_threshold_but_a_test_set_does_not(taught, tmp_path):
    model, tokenizer = load(taught())
    model.config.threshold = 1.0
    options = arguments(tmp_path, num_train_epochs=1, learning_rate=0.0)
    trainer = AbsaTrainer(model, options, train_dataset=ROWS, eval_dataset=ROWS, processing_class=tokenizer)
    assert (trainer.evaluate(ROWS, metric_key_prefix="test")["test_f1"], model.config.threshold) == (0, 1.0)
    trainer.train()
    assert trainer.evaluate()["eval_f1"] == 100 and model.config.threshold < 1


class Snapshots(TrainerCallback):
    def __init__(self, stop_at=None):
        self.weights, self.stop_at = [], stop_at

    def on_step_end(self, args, state, control, model, **kwargs):
        if state.global_step == self.stop_at:
            raise KeyboardInterrupt
        self.weights.append({name: weight.detach().clone() for name, weight in model.named_parameters()})


def test_averaging_saves_the_mean_of_the_later_epochs(taught, tmp_path):
    (model, tokenizer), snapshots = load(taught()), Snapshots()
    options = arguments(tmp_path, num_train_epochs=4, save_strategy="epoch")
    AbsaTrainer(model, options, None, ROWS, ROWS, tokenizer, average_from=0.25, callbacks=[snapshots]).train()
    for name, weight in AutoModel.from_pretrained(tmp_path / "checkpoint-4").named_parameters():
        mean = torch.stack([weights[name] for weights in snapshots.weights[1:]]).mean(0)
        torch.testing.assert_close(weight.data, mean)


def test_a_resumed_training_ends_where_an_unbroken_one_does(checkpoint, tmp_path):
    def train(folder, stop_at=None):
        model, tokenizer = load(checkpoint)
        options = arguments(folder, num_train_epochs=6, per_device_train_batch_size=2, save_strategy="epoch")
        trainer = AbsaTrainer(
            model, options, None, ROWS, None, tokenizer, average_from=0.3, callbacks=[Snapshots(stop_at)]
        )
        trainer.train(resume_from_checkpoint=True)
        return trainer

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", stop_at=11)
    (tmp_path / "broken/checkpoint-10/trainer_state.json").write_text('{"global_st')
    resumed, unbroken = train(tmp_path / "broken"), train(tmp_path / "whole")
    assert len(resumed.pop_callback(Snapshots).weights) == 12 - 8
    assert [example.negatives for example in resumed.examples] == [example.negatives for example in unbroken.examples]
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict())


def test_the_graph_has_its_own_learning_rate(untrained, tmp_path):
    model, tokenizer = untrained("syngen")
    optimizer = AbsaTrainer(model, arguments(tmp_path), None, ROWS, None, tokenizer).create_optimizer()
    rates = {id(weight): group["lr"] for group in optimizer.param_groups for weight in group["params"]}
    assert {rates[id(weight)] for weight in model.syntax.graph.parameters()} == {1e-5}
    assert rates[id(model.syntax.gate_weight)] == rates[id(model.mlp[0].weight)] == 1e-3
    assert id(model.model.shared.weight) not in rates


def test_each_adapter_learns_in_proportion_to_its_layers_weights(untrained, tmp_path):
    model, tokenizer = untrained(lora_rank=2)
    attention = model.encoder.block[0].layer[0].SelfAttention
    attention.q.weight.data.fill_(-0.04)
    attention.v.weight.data.fill_(0.4)
    optimizer = AbsaTrainer(model, arguments(tmp_path), None, ROWS, None, tokenizer).create_optimizer()
    rates = {weight: group["lr"] for group in optimizer.param_groups for weight in group["params"]}
    assert rates.keys() == {weight for weight in model.parameters() if weight.requires_grad}
    factors = [attention.q.lora_B, attention.v.lora_B, attention.v.lora_A]
    assert [rates[factor["default"].weight] for factor in factors] == pytest.approx([1e-3, 1e-2, 1e-3], rel=1e-4)


TWO_PROCESSES = """
import sys, torch, absa_hf
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer, TrainingArguments
from tests.support import lessons

model, tokenizer = AutoModel.from_pretrained(sys.argv[1]), AutoTokenizer.from_pretrained(sys.argv[1])
rows = [row | {"tuples": row["tuples"][:1]} for row in lessons() + lessons()[:1]]
options = TrainingArguments(sys.argv[2], use_cpu=True, num_train_epochs=3, per_device_train_batch_size=2)
trainer = absa_hf.AbsaTrainer(model, options, None, rows, rows, tokenizer)
trainer.train()
assert torch.distributed.get_world_size() == 2
mined = torch.tensor([len(example.negatives) for example in trainer.examples])
weights = {name: weight.detach() for name, weight in model.named_parameters()}
save_file(weights | {"mined": mined}, f"{sys.argv[2]}/{options.process_index}.safetensors")
"""


def test_two_processes_train_and_mine_together(checkpoint, architecture, tmp_path, request):
    (tmp_path / "train.py").write_text(TWO_PROCESSES)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1"]
    port = 29613 + (architecture == "syngen")  # The two may run at once.
    env = {"PYTHONPATH": str(request.config.rootpath), "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    run(*launcher, f"--master_port={port}", tmp_path / "train.py", checkpoint, tmp_path, env=env, timeout=240)
    first, second = (load_file(tmp_path / f"{rank}.safetensors") for rank in (0, 1))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    # The first process searches the first three sentences, and the second the rest.
    assert [bool(share.any()) for share in first.pop("mined").split(3)] == [architecture == "seq2path"] * 2
    assert any(not weight.equal(first[name]) for name, weight in load(checkpoint)[0].named_parameters())
