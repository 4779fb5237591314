import json

import pytest
import torch
from transformers import AutoConfig, Trainer, pipeline

import absa_hf
from absa_hf.training.paper import PaperTrainer
from tests.support import assert_valid, lessons, texts

ROWS = lessons()
DATA = {"train": ROWS, "validation": ROWS[:3]}


@pytest.fixture
def runs(monkeypatch):
    """Each call of `Trainer.train`: the trainer, its weights at the start, and the verdicts of its first example."""
    calls, train = [], Trainer.train

    def recording(trainer, *args, **kwargs):
        verdicts = [trainer.data_collator(trainer.examples[:1])["labels"][0].tolist() for _ in range(2)]
        calls.append((trainer, trainer.model.shared.weight.clone(), verdicts))
        return train(trainer, *args, **kwargs)

    monkeypatch.setattr(Trainer, "train", recording)
    return calls


def test_the_recipe_follows_algorithm_1(backbones, runs, tmp_path):
    absa_hf.train(DATA, tmp_path, recipe="paper", backbone=backbones["t5"])
    (scout, scouts_start, (gold, _)), (final, finals_start, (first, again)) = runs
    assert (scout.state.epoch, final.state.epoch, final.args.train_batch_size) == (5, 20, 8)
    assert [verdict for *_, verdict in gold] == [1, 1]
    assert torch.equal(scouts_start, finals_start) and not torch.equal(scout.model.shared.weight, finals_start)
    assert sorted(first) == sorted(again) and 0 in [verdict for *_, verdict in first]

    history = final.state.log_history
    assert {entry["learning_rate"] for entry in history if "learning_rate" in entry} == {1e-4}
    losses = {entry["step"]: entry["eval_loss"] for entry in history if "eval_loss" in entry}
    assert len(losses) == 20 and final.state.best_global_step == min(losses, key=losses.get)

    absa = pipeline("absa", model=str(tmp_path))
    config = absa.model.config
    assert (config.lora_rank, config.flat_tokens, config.threshold, config.floor) == (0, True, 0.5, float("inf"))
    assert config.training_run["validation"].keys() == {"precision", "recall", "f1"}
    for text, tuples in zip(texts(ROWS), absa(texts(ROWS), threshold=0.0), strict=True):
        assert_valid(text, tuples)
    assert not (tmp_path / "checkpoints").exists()
    json.loads((tmp_path / "config.json").read_text(), parse_constant=pytest.fail)


def test_a_resumed_run_keeps_its_negatives(backbones, runs, monkeypatch, tmp_path):
    options = {"recipe": "paper", "backbone": backbones["t5"], "epochs": 2}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(PaperTrainer, "evaluate", lambda *args, **kwargs: 1 / 0)
        absa_hf.train(DATA, tmp_path, **options)
    with pytest.raises(absa_hf.AbsaError, match="other data or settings"):
        absa_hf.train(DATA, tmp_path, **options, seed=1)
    absa_hf.train(DATA, tmp_path, **options)
    _, (killed, *_), (resumed, *_) = runs
    assert [one.negatives for one in resumed.examples] == [one.negatives for one in killed.examples]
    assert AutoConfig.from_pretrained(tmp_path).training_run["epochs"] == 2


@pytest.mark.parametrize(("negatives", "swaps", "mines"), [("swaps", 1, 0), ("mined", 0, 1), ("both", 1, 1)])
def test_the_ablation_of_negatives(backbones, runs, tmp_path, negatives, swaps, mines):
    absa_hf.train(ROWS, tmp_path, backbone=backbones["seq2path"], epochs=2, negatives=negatives)
    ((trainer, _, (before_mining, _)),) = runs
    assert (len(before_mining) > 2) == swaps
    assert any("mined_negatives" in entry for entry in trainer.state.log_history) == mines
