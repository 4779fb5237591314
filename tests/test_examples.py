import importlib.util
import json
import shutil
import sys

import pandas
import pytest
from pyarrow import parquet
from safetensors.torch import load_file
from transformers import pipeline

from tests.support import ROOT, assert_same, lessons, run, texts, write_jsonl

EXAMPLES = ROOT / "examples"


def example(name):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("script", ["train_with_trainer", "train_with_accelerate"])
def test_a_training_script_saves_a_changed_model_that_works(checkpoint, tmp_path, script):
    run(sys.executable, EXAMPLES / f"{script}.py", EXAMPLES / "labelled.csv", tmp_path, checkpoint)
    before, after = load_file(f"{checkpoint}/model.safetensors"), load_file(tmp_path / "model.safetensors")
    assert before.keys() == after.keys() and any(not before[name].equal(after[name]) for name in before)
    assert pipeline("absa", model=str(tmp_path))(lessons()[2]["text"])[0]["aspect"] == "bread"


def test_the_attention_study(taught, tmp_path, monkeypatch, capsys):
    study, data = example("attention_study"), write_jsonl(tmp_path / "data.jsonl", lessons())
    syngen, seq2path = taught("syngen"), taught("seq2path")

    def compare(*arguments):
        monkeypatch.setattr(sys, "argv", ["study", *arguments, "--data", str(data)])
        capsys.readouterr()
        study.main()
        return json.loads(capsys.readouterr().out)

    assert compare(syngen, syngen) == {"value": 0, "rank": 0, "proportion": 0}
    forth, back = compare(syngen, seq2path, "--picture", str(tmp_path / "picture.png")), compare(seq2path, syngen)
    assert forth["value"] == -back["value"] != 0 and forth["rank"] == -back["rank"]
    assert forth["value"] * forth["proportion"] > 0
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


def test_spark_gives_the_pipelines_output(checkpoint, tmp_path):
    if not (importlib.util.find_spec("pyspark") and shutil.which("java")):
        pytest.skip("needs PySpark and Java")
    reviews = [*texts(lessons(implicit=True)), None, ""] * 3
    pandas.DataFrame({"id": range(len(reviews)), "body": reviews}).to_parquet(tmp_path / "in.parquet")
    settings = ["spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1", "spark.ui.enabled=false"]
    submit = " ".join(["--master local[1]", *(f"--conf {setting}" for setting in settings), "pyspark-shell"])
    env = {"PYSPARK_SUBMIT_ARGS": submit, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    job = [sys.executable, EXAMPLES / "spark_job.py", tmp_path / "in.parquet", tmp_path / "out"]
    run(*job, "--column", "body", "--model", checkpoint, env=env, cwd=tmp_path, timeout=300)

    rows = parquet.read_table(tmp_path / "out").sort_by("id").to_pylist()
    assert [row["body"] for row in rows] == reviews
    assert_same([row["tuples"] for row in rows], pipeline("absa", model=checkpoint)(reviews), tolerance=0.01)
