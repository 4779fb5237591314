import json
import subprocess
from pathlib import Path

import datasets
import evaluate
import pytest
from huggingface_hub import ModelCard
from transformers import AutoModel

import absa_hf
from tests.support import ABSA, LESSONS, assert_same, lessons, python, run, texts, write_jsonl

PUSH = """
import sys, absa_hf
from transformers import pipeline
absa = pipeline("absa", model=sys.argv[1])
absa.push_to_hub("me/whole")
absa.model.push_to_hub("me/parts")
absa.tokenizer.push_to_hub("me/parts")
"""
# No `import absa_hf` here: the shim has to do it.
LOAD_AND_PUSH_AGAIN = """
import json, sys
from transformers import pipeline
absa = pipeline("absa", model=sys.argv[1], trust_remote_code=True, dtype="float32")
absa.save_pretrained(sys.argv[2])
absa.push_to_hub("me/again")
print(json.dumps(absa(sys.argv[3:])))
"""
LOAD = """
import json, sys, absa_hf
from transformers import pipeline
print(json.dumps(pipeline("absa", model=sys.argv[1], dtype="float32")(sys.argv[2:])))
"""


def test_a_model_survives_a_push_a_load_and_another_push(hub, checkpoint, absa, tmp_path):
    reviews = texts(lessons())
    python(PUSH, checkpoint, env=hub.env)
    assert hub.repos["me/whole"].keys() == hub.repos["me/parts"].keys()
    assert 'model="me/parts"' in hub.repos["me/parts"]["README.md"].decode()

    loaded = [
        python(LOAD, "me/parts", *reviews, env=hub.env),
        python(LOAD_AND_PUSH_AGAIN, "me/whole", tmp_path / "saved", *reviews, env=hub.env),
        python(LOAD_AND_PUSH_AGAIN, "me/again", tmp_path / "saved-again", *reviews, env=hub.env),
    ]
    for output in loaded:
        assert_same(json.loads(output), absa(reviews))
    assert {file.name for file in (tmp_path / "saved-again").iterdir()} == hub.repos["me/whole"].keys()
    assert [name for name in hub.repos["me/again"] if name.endswith(".py")] == ["import_absa_hf.py"]


def test_train_pushes_a_card_and_nothing_private(hub, backbones, architecture, tmp_path):
    data = write_jsonl(tmp_path / "secret-project.jsonl", lessons())
    folder = tmp_path / "splits"
    folder.mkdir()
    for split in ("train", "validation"):
        (folder / f"{split}.jsonl").write_bytes(data.read_bytes())
    options = ["--model", architecture, "--backbone", backbones[architecture], "--set", "syntax=false", "--epochs", 1]
    run(ABSA, "train", folder, "--output", tmp_path / "out", *options, "--push-to-hub", "me/mine", env=hub.env)

    files = hub.repos["me/mine"]
    assert all(Path(name).suffix in {".json", ".safetensors", ".md", ".py"} for name in files)
    assert not any("optimizer" in name or "negatives" in name for name in files)
    for private in (str(tmp_path.parent), "secret-project", *LESSONS):
        assert not any(private.encode() in content for content in files.values())
    card = ModelCard(files["README.md"].decode())
    assert {"absa", architecture, "aste"} <= set(card.data.tags)
    assert "Validation precision, recall and F1" in card.text
    assert len(json.loads(python(LOAD, "me/mine", "Good soup.", env=hub.env))) == 1


@pytest.mark.parametrize(("token", "message"), [("", "log in"), ("hf_wrong", "401")])
def test_train_checks_the_login_before_it_trains(hub, taught, tmp_path, token, message):
    data = write_jsonl(tmp_path / "data.jsonl", lessons())
    command = [ABSA, "train", data, "--model", taught(), "--output", tmp_path / "out", "--push-to-hub", "me/mine"]
    done = subprocess.run(command, env=hub.env | {"HF_TOKEN": token}, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_the_card_gives_each_score_its_name(checkpoint, tmp_path):
    model = AutoModel.from_pretrained(checkpoint)
    model.config.training_run["validation"] = {"f1": 3.0, "precision": 1.0, "recall": 2.0}
    model.save_pretrained(tmp_path)
    assert "| Validation precision, recall and F1 | 1.00, 2.00, 3.00 |" in (tmp_path / "README.md").read_text()


def test_a_card_describes_the_last_run_and_credits_earlier_data(checkpoint, tmp_path):
    def card(model, name):
        model.save_pretrained(tmp_path / name)
        return (tmp_path / name / "README.md").read_text()

    model = AutoModel.from_pretrained(checkpoint)
    model.config.training_run = {"data": "Soups", "seed": 7, "earlier_data": ["Breads"]}
    first = card(model, "first")
    assert "| Data | Soups |" in first and "| Seed | 7 |" in first
    assert card(AutoModel.from_pretrained(tmp_path / "first"), "copy") == first
    tuned = card(AutoModel.from_pretrained(tmp_path / "first").train(), "tuned")
    assert "started from | Breads; Soups |" in tuned and "| Data |" not in tuned and "Seed" not in tuned


def test_a_save_keeps_a_readme_that_a_person_wrote(absa, tmp_path):
    (tmp_path / "README.md").write_text("My notes")
    absa.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "My notes"


@pytest.mark.parametrize("name", ["15res", "15res-tasd"])
def test_an_exported_benchmark_loads_as_a_dataset(data_folder, tmp_path, name):
    absa_hf.export_benchmark(name, tmp_path / "out")
    exported = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    for split, rows in absa_hf.load_benchmark(name).items():
        assert exported[split].to_list() == rows.to_list()
    assert "et al." in (tmp_path / "out/README.md").read_text()
    assert absa_hf.load_data(tmp_path / "out").keys() == {"train", "validation", "test"}
    with pytest.raises(absa_hf.AbsaError, match="not an empty folder"):
        absa_hf.export_benchmark(name, tmp_path / "out")


def test_evaluate_loads_the_metric():
    gold = [row["tuples"] for row in lessons()]
    predictions = [[one | {"score": 0.9} for one in tuples[:1]] for tuples in gold]
    metric = evaluate.load(absa_hf.METRIC_PATH)
    metric.add(prediction=predictions[0], reference=gold[0])
    assert metric.compute(predictions=predictions[1:], references=gold[1:]) == {
        "precision": 100,
        "recall": 60,
        "f1": 75,
    }
