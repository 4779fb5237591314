import json
import shutil

import pytest

from tests.support import lessons, write_jsonl

ROWS = lessons()


def test_evaluate(absa_command, checkpoint, tmp_path):
    write_jsonl(tmp_path / "test.jsonl", [ROWS[0] | {"tuples": ROWS[0]["tuples"][:1]}, ROWS[2]])
    for data in ("test.jsonl", "."):
        status, output, _ = absa_command("evaluate", data, "--model", checkpoint, "--json")
        assert (status, json.loads(output)) == (0, pytest.approx({"precision": 200 / 3, "recall": 100, "f1": 80}))
    assert "f1         80.00" in absa_command("evaluate", ".", "--model", checkpoint)[1]


def test_train_then_evaluate_on_a_benchmark(absa_command, backbones, data_folder, tmp_path):
    options = ["--model", "syngen", "--backbone", backbones["syngen"], "--set", "syntax=false", "--task", "uabsa"]
    status, _, messages = absa_command("train", "15res", "--output", "out", "--epochs", 1, *options)
    assert status == 0, messages
    assert "repeats another tuple" in messages and "Validation F1" in messages
    assert "Xu et al. (2020)" in (tmp_path / "out/README.md").read_text()
    status, output, _ = absa_command("evaluate", "15res", "--model", "out", "--task", "uabsa", "--json")
    assert status == 0 and json.loads(output).keys() == {"precision", "recall", "f1"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict missing.csv", "no file missing.csv"),
        ("predict .", "is a folder"),
        ("predict empty.csv", "has no reviews"),
        ("predict data.jsonl --column body", "no column 'body'. Its columns are 'text', 'tuples'"),
        ("predict data.jsonl --column tuples", "row 1"),
        ("predict data.jsonl --output data.jsonl", "would overwrite the input"),
        ("predict data.jsonl --output out.pdf", "must end in .jsonl"),
        ("predict data.jsonl --output nowhere/out.jsonl", "folder does not exist"),
        ("predict data.jsonl --model ./runs/missing/", "Found no model"),
        ("predict data.jsonl --model .", "Found no model"),
        ("predict data.jsonl --model BACKBONE", "not an absa-hf checkpoint"),
        ("predict data.jsonl --model damaged", "are damaged"),
        ("predict data.jsonl --model TAUGHT --threshold 50", "between 0 and 1"),
        ("predict long.txt", "row 2: the review has 1,000,001 characters"),
        ("predict long.txt --output out.jsonl --column body", "no column 'body'"),
        ("predict wide.txt --output out.xlsx", "row 1: text has more than the 32,767 characters"),
        ("report empty.csv --output out.html", "has no reviews"),
        ("report wide.txt --output out.html", "row 1 has no list of tuples"),
        ("report data.jsonl --output out.pdf", "must end in .html"),
        ("report data.jsonl --output out.html --by stars", "no column 'stars'. The columns are 'text'"),
        ("train 14rest --output out", "The benchmarks are 14res"),
        ("train data.jsonl", "required: --output"),
        ("train data.jsonl --output out --epochs 0", "not a positive whole number"),
        ("train data.jsonl --output out --task absa", "The tasks are aste"),
        ("train data.jsonl --output out --model syngen", "cannot express the categories"),
        ("train data.jsonl --output out --model TAUGHT --backbone BACKBONE", "applies only to"),
        ("train data.jsonl --output out --backbone BACKBONE --set lora_rank=0.5", "lora_rank"),
        ("train data.jsonl --output out --recipe papers", "Choose from default, paper"),
        ("train data.jsonl --output out --recipe paper --model syngen", "applies only to --model seq2path"),
        ("train data.jsonl --output out --negatives none", "Choose from both, swaps, mined"),
        ("train data.jsonl --output data.jsonl", "is a file"),
        ("evaluate data.jsonl --model TAUGHT", "labels for the category"),
        ("export 14rest --output out", "Unknown benchmark"),
    ],
)
def test_a_mistake_gets_one_line(absa_command, taught, backbones, tmp_path, command, message):
    write_jsonl(tmp_path / "data.jsonl", lessons("acos"))
    (tmp_path / "empty.csv").touch()
    (tmp_path / "long.txt").write_text("Good\n" + "a" * 1_000_001)
    (tmp_path / "wide.txt").write_text("a" * 32_768)
    if "damaged" in command:
        shutil.copytree(taught(), tmp_path / "damaged")
        (tmp_path / "damaged/model.safetensors").write_bytes(b"cut short")
    before = set(tmp_path.iterdir())
    names = {"TAUGHT": taught(), "BACKBONE": backbones["t5"]}
    status, output, errors = absa_command(*(names.get(word, word) for word in command.split()))
    assert status in (1, 2) and output == ""
    assert message in errors and errors.count("\n") == 1
    assert set(tmp_path.iterdir()) == before
