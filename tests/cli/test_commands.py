import io
import json
import shutil
import sys

import pytest

from absa_cli.main import main
from absa_hf import AbsaPipeline
from tests.support import ABSA, lessons, run, texts, unscored, write_jsonl

ROWS = lessons()


@pytest.fixture
def absa_command(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return call


def test_predict_writes_a_line_for_each_row(absa_command, checkpoint, tmp_path):
    (tmp_path / "in.csv").write_text(
        f"id,Review,tuples\n007,{ROWS[0]['text']},NA\n008,,x\n009,{ROWS[1]['text']},\n", "utf-8"
    )
    assert absa_command("predict", "in.csv", "--model", checkpoint, "--output", "out.jsonl")[:2] == (0, "")
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
    assert [unscored(line.pop("tuples")) for line in lines] == [
        unscored(ROWS[0]["tuples"]),
        [],
        unscored(ROWS[1]["tuples"]),
    ]
    assert lines[0] == {"id": "007", "Review": ROWS[0]["text"], "input_tuples": "NA", "text_column": "Review"}


def test_nan_is_a_missing_value(absa_command, taught, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": NaN, "stars": NaN}\n{"text": "Good soup", "stars": 5}')
    first = absa_command("predict", "in.jsonl", "--model", taught())[1].splitlines()[0]
    assert first == '{"text": null, "stars": null, "tuples": [], "text_column": "text"}'


def test_predict_in_a_pipe(taught):
    output = run(ABSA, "predict", "-", "--model", taught(), input="\n".join([*texts(ROWS), "", "\x1b[31m\x9b"]))
    lines = [json.loads(line) for line in output.split("\n")[:-1]]
    assert [line["text"] for line in lines] == [*texts(ROWS), "", "\x1b[31m\x9b"]
    assert [unscored(line["tuples"]) for line in lines[:4]] == [unscored(row["tuples"]) for row in ROWS]


def test_on_a_terminal_a_review_stays_text(taught, tmp_path, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    (tmp_path / "in.txt").write_text(f"{ROWS[0]['text']}\nA [blink]bad[/blink] \x1b]0;title\x07 lid")
    checkpoint = taught()
    monkeypatch.setenv("COLUMNS", "150")
    monkeypatch.setattr(sys, "stdout", Terminal())
    assert main(["predict", str(tmp_path / "in.txt"), "--model", checkpoint]) == 0
    shown = sys.stdout.getvalue()
    assert "very kind" in shown and r"[blink]bad[/blink] \x1b]0;title\x07" in shown
    assert "\x1b]" not in shown and "\x07" not in shown


def test_an_interrupted_predict_leaves_the_old_result(absa_command, taught, tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_text("Good\nBad")
    (tmp_path / "out.jsonl").write_text("old")
    checkpoint, postprocess = taught(), AbsaPipeline.postprocess

    def interrupt(self, review, *args):
        if review == "Bad":
            raise KeyboardInterrupt
        return postprocess(self, review, *args)

    monkeypatch.setattr(AbsaPipeline, "postprocess", interrupt)
    assert absa_command("predict", "in.txt", "--model", checkpoint, "--output", "out.jsonl")[0] == 130
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"in.txt": "Good\nBad", "out.jsonl": "old"}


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
        ("train 14rest --output out", "The benchmarks are 14res"),
        ("train data.jsonl", "required: --output"),
        ("train data.jsonl --output out --epochs 0", "not a positive whole number"),
        ("train data.jsonl --output out --task absa", "The tasks are aste"),
        ("train data.jsonl --output out --model syngen", "cannot express the categories"),
        ("train data.jsonl --output out --model TAUGHT --backbone BACKBONE", "applies only to"),
        ("train data.jsonl --output out --backbone BACKBONE --set lora_rank=0.5", "lora_rank"),
        ("train data.jsonl --output data.jsonl", "is a file"),
        ("evaluate data.jsonl --model TAUGHT", "labels for the category"),
        ("export 14rest --output out", "Unknown benchmark"),
    ],
)
def test_a_mistake_gets_one_line(absa_command, taught, backbones, tmp_path, command, message):
    write_jsonl(tmp_path / "data.jsonl", lessons("acos"))
    (tmp_path / "empty.csv").touch()
    (tmp_path / "long.txt").write_text("Good\n" + "a" * 1_000_001)
    if "damaged" in command:
        shutil.copytree(taught(), tmp_path / "damaged")
        (tmp_path / "damaged/model.safetensors").write_bytes(b"cut short")
    before = set(tmp_path.iterdir())
    names = {"TAUGHT": taught(), "BACKBONE": backbones["t5"]}
    status, output, errors = absa_command(*(names.get(word, word) for word in command.split()))
    assert status in (1, 2) and output == ""
    assert message in errors and errors.count("\n") == 1
    assert set(tmp_path.iterdir()) == before
