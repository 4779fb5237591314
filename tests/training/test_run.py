import re
import subprocess
import time

import pytest
from transformers import pipeline

import absa_hf
from absa_hf import AbsaError
from absa_hf.dataset_scripts.splits import training_splits
from absa_hf.training.recipes import RECIPES
from tests.support import ABSA, lessons, write_jsonl


def test_a_killed_run_resumes_but_not_with_other_settings(taught, tmp_path):
    data, output = write_jsonl(tmp_path / "data.jsonl", lessons()), tmp_path / "out"
    command = [ABSA, "train", data, "--model", taught(), "--output", output, "--epochs", "30"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while not list(output.glob("checkpoints/*/trainer_state.json")) or len(list(output.glob("checkpoints/*/"))) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not (output / "config.json").exists()

    with pytest.raises(AbsaError, match="other data or settings"):
        absa_hf.train(data, output, taught(), epochs=31)
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "30/30" in done.stderr and "'epoch': '1'}" not in done.stdout and "'epoch': '30'}" in done.stdout
    assert not (output / "checkpoints").exists()
    assert pipeline("absa", model=str(output))(lessons()[2]["text"])[0]["aspect"] == "bread"
    with pytest.raises(AbsaError, match="already holds a model"):
        absa_hf.train(data, output, taught())


def test_fine_tuning_takes_the_users_task_and_categories(taught, tmp_path):
    names = {"FOOD#QUALITY": "食物", "FOOD#QUALITY_CONTROL": "质量", "SERVICE": "Front desk"}
    rows = [
        row | {"tuples": [one | {"category": names[one["category"]]} for one in row["tuples"]]}
        for row in lessons("tasd")
    ]
    absa_hf.train(rows, tmp_path, taught(), epochs=1)
    absa = pipeline("absa", model=str(tmp_path))
    assert (absa.tokenizer.task, absa.model.config.task) == ("tasd", "tasd")
    assert absa.tokenizer.categories == absa.model.config.categories == sorted(names.values())
    assert len({tuple(pieces) for pieces in absa.model.config.category_pieces}) == 3


@pytest.mark.parametrize(("is_trained", "rate"), [(True, 2e-4), (False, 1e-3)])
def test_a_trained_checkpoint_gets_a_lower_rate(taught, backbones, tmp_path, capsys, is_trained, rate):
    start = {"model": taught()} if is_trained else {"backbone": backbones["seq2path"]}
    capsys.readouterr()
    absa_hf.train(lessons()[:4], tmp_path, epochs=2, **start)
    assert max(map(float, re.findall(r"'learning_rate': '(.*?)'", capsys.readouterr().out))) == rate


def test_fine_tuning_keeps_the_credit_for_the_checkpoints_data(taught, tmp_path):
    start = pipeline("absa", model=taught())
    start.model.config.training_run = {"data": "Soups", "minutes": 70}
    start.save_pretrained(tmp_path / "start")
    run = absa_hf.train(lessons(), tmp_path / "tuned", str(tmp_path / "start"), epochs=1).model.config.training_run
    assert run["earlier_data"] == ["Soups"] and "own" in run["data"] and run["epochs"] == 1 and "minutes" not in run


def test_a_folder_in_the_way_is_left_alone(taught, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/mine.txt").write_text("precious")
    with pytest.raises(AbsaError, match="in the way"):
        absa_hf.train(lessons(), tmp_path, taught())
    assert (tmp_path / "checkpoints/mine.txt").read_text() == "precious"


def test_texts_are_held_out_only_where_validation_is_lacking():
    rows = [{"text": f"Review {number // 2}", "tuples": []} for number in range(200)]
    train, validation = training_splits({"train": rows}, seed=1)
    assert (len(train), len(validation)) == (170, 30)
    assert not {row["text"] for row in train} & {row["text"] for row in validation}
    assert training_splits({"train": rows, "validation": rows[:20]}, seed=1) == (rows, rows[:20])
    assert len(training_splits({"train": rows, "validation": rows[:2]}, seed=1)[1]) == 32
    assert training_splits({"train": rows[:10]}, seed=1) == (rows[:10], [])


def test_small_data_gets_more_epochs_and_large_data_fewer():
    assert [RECIPES["seq2path"].epochs_for(size) for size in (5, 85, 1271, 50_000)] == [60, 17, 7, 3]
