import csv
import io
import json
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime

import openpyxl
import pandas
import pytest
from filelock import FileLock
from openpyxl.utils.escape import unescape

from absa_cli import writers
from absa_cli.main import main
from absa_hf import AbsaPipeline, load_data
from tests.support import ABSA, lessons, run, texts, unscored, write_jsonl

ROWS = lessons()
FORMULAS = ["=1+1 is slow", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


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


def test_a_pipe_is_answered_before_it_ends(taught):
    command = [ABSA, "predict", "-", "--model", taught()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"Good soup\n" + b"\n" * 600)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["text"] == "Good soup"
        process.kill()


def test_redirected_input_is_not_overwritten(tmp_path):
    (path := tmp_path / "in.csv").write_text("Good soup")
    with path.open() as file:
        done = subprocess.run([ABSA, "predict", "-", "--output", path], stdin=file, capture_output=True, text=True)
    assert "would overwrite the input" in done.stderr and path.read_text() == "Good soup"


def test_a_csv_has_a_row_for_each_tuple(absa_command, taught, tmp_path):
    rows = [{"id": "007", "text": ROWS[0]["text"], "score": -5}, {"id": "NA", "text": ROWS[3]["text"], "score": None}]
    write_jsonl(tmp_path / "in.jsonl", rows)
    assert absa_command("predict", "in.jsonl", "--model", taught(), "--output", "out.csv")[0] == 0
    table = pandas.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert list(table)[:7] == ["id", "text", "score", "aspect", "opinion", "sentiment", "absa_score"]
    assert table[["id", "score", "aspect", "aspect_start"]].values.tolist() == [
        ["007", "-5", "soup", "4"],
        ["007", "-5", "waiter", "26"],
        ["NA", "", "", ""],
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_sheet_of_predictions_loads_as_labels(absa_command, taught, tmp_path, name):
    write_jsonl(tmp_path / "in.jsonl", [{"text": row["text"], "sentiment": "neutral"} for row in ROWS])
    assert absa_command("predict", "in.jsonl", "--model", taught(), "--output", name)[0] == 0
    assert load_data(name)["train"].to_list() == load_data(ROWS)["train"].to_list()


def test_a_column_of_bytes_is_refused(absa_command, taught):
    pandas.DataFrame({"text": [b"The soup was cold."]}).to_parquet("in.parquet")
    status, _, error = absa_command("predict", "in.parquet", "--model", taught())
    assert status == 1 and "row 1" in error and "not text" in error


def test_text_is_never_a_formula(absa_command, taught, tmp_path):
    write_jsonl(tmp_path / "in.jsonl", [{"=id": text, "text": text} for text in FORMULAS])
    for output in ("out.csv", "out.xlsx"):
        assert absa_command("predict", "in.jsonl", "--model", taught(), "--threshold", 1, "--output", output)[0] == 0
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert [row[:2] for row in rows] == [["'=id", "text"], *([f"'{text}"] * 2 for text in FORMULAS)]
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=id", *FORMULAS]]


def test_an_xlsx_keeps_each_cell(absa_command, taught, tmp_path, monkeypatch):
    day = datetime(2024, 1, 31)
    row = {"text": "A \x1b[31m _x0041_ lid", "stars": 4, "day": day, "at": day.replace(tzinfo=UTC), "id": 2**60 + 1}
    pandas.DataFrame([row] * 3).to_parquet(tmp_path / "in.parquet")
    monkeypatch.setattr(writers, "XLSX_ROWS", 2)
    assert absa_command("predict", "in.parquet", "--model", taught(), "--threshold", 1, "--output", "out.xlsx")[0] == 0
    sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "out.xlsx")]
    assert [len(rows) for rows in sheets] == [3, 2] and sheets[0][0] == sheets[1][0]
    text, *others = sheets[1][1][:5]
    assert others == [4, day, "2024-01-31 00:00:00+00:00", str(2**60 + 1)]
    assert unescape(text).startswith("A \x1b[31m ")


@pytest.fixture
def interrupted(absa_command, taught, tmp_path, monkeypatch):
    """The command of a run that was stopped at its third review."""
    (tmp_path / "in.txt").write_text("\n".join(texts(ROWS)), "utf-8")
    (tmp_path / "out.jsonl").write_text("old")
    command = ["predict", "in.txt", "--output", "out.jsonl", "--model", taught()]
    postprocess = AbsaPipeline.postprocess

    def interrupt(self, review, *args):
        if review == ROWS[2]["text"]:
            raise KeyboardInterrupt
        return postprocess(self, review, *args)

    with monkeypatch.context() as patch:
        patch.setattr(AbsaPipeline, "postprocess", interrupt)
        assert absa_command(*command)[0] == 130
    assert (tmp_path / "out.jsonl").read_text() == "old"
    return command


def test_a_run_resumes_after_its_last_whole_row(absa_command, interrupted, tmp_path):
    with (tmp_path / "out.jsonl.unfinished").open("a") as file:
        file.write('[{"aspect": "cut sh')
    assert "Resuming after 2 of 4 rows" in absa_command(*interrupted)[2]
    lines = read_jsonl(tmp_path / "out.jsonl")
    assert [(one["text"], unscored(one["tuples"])) for one in lines] == [
        (row["text"], unscored(row["tuples"])) for row in ROWS
    ]
    assert {path.name for path in tmp_path.iterdir()} == {"in.txt", "out.jsonl"}


def test_another_job_does_not_resume(absa_command, interrupted, taught, tmp_path):
    journal = (tmp_path / "out.jsonl.unfinished").read_bytes()
    assert "different model" in absa_command(*interrupted, "--model", taught(task="aope"))[2]
    assert "different --threshold" in absa_command(*interrupted, "--threshold", 0.9)[2]
    with FileLock(tmp_path / ".out.jsonl.lock"):
        assert "Another absa predict" in absa_command(*interrupted)[2]
    (tmp_path / "in.txt").write_text("\n".join(texts(ROWS)[::-1]), "utf-8")
    assert "different input" in absa_command(*interrupted)[2]
    assert (tmp_path / "out.jsonl.unfinished").read_bytes() == journal
    assert (tmp_path / "out.jsonl").read_text() == "old"


def test_a_killed_run_loses_and_doubles_no_row(absa_command, taught, tmp_path):
    rows = [{"id": i, "text": ROWS[i % 4]["text"]} for i in range(2000)]
    command = ["predict", write_jsonl(tmp_path / "in.jsonl", rows), "--model", taught(), "--output", "out.jsonl"]
    journal = tmp_path / "out.jsonl.unfinished"
    with subprocess.Popen([ABSA, *command]) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 2000):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and "Resuming" in absa_command(*command)[2]
    assert [(one["id"], unscored(one["tuples"])) for one in read_jsonl(tmp_path / "out.jsonl")] == [
        (i, unscored(ROWS[i % 4]["tuples"])) for i in range(2000)
    ]
