import json
import os
import shlex

import cells
import pytest
import result_files
import results_page
import run
from cells import CELLS, RESULTS, Cell
from result_files import score_again, score_by_text

import absa_hf
from absa_cli.main import build_parser
from tests.support import ROOT


@pytest.mark.parametrize("path", sorted(RESULTS.glob("*.json")), ids=lambda path: path.stem)
def test_the_committed_predictions_give_the_published_scores(data_folder, path):
    result = json.loads(path.read_text())
    for search in (result, *result.get("beams", {}).values()):
        assert score_again(search["predictions"], result["benchmark"]) == pytest.approx(search["test"])
    for task, scores in result.get("projections", {}).items():
        assert score_again(result["predictions"], result["benchmark"], task) == pytest.approx(scores)
    if "by_text" in result:
        assert score_by_text(result["predictions"], result["benchmark"]) == pytest.approx(result["by_text"])
    if result["variant"] in ("builtin", "left-out"):
        assert f"{result['test']['f1']:.2f}" in (ROOT / "absa_hf/builtin/README.md").read_text()
    else:
        assert {cell.name: shlex.join(cell.command) for cell in CELLS}[path.stem] == result["command"]


def test_the_pages_are_those_that_the_results_give():
    assert (ROOT / "docs/results.md").read_text("utf-8") == results_page.results_page()
    assert (ROOT / "README.md").read_text("utf-8") == results_page.readme()
    assert "Seq2Path, ASTE V2" in results_page.readme()


def test_every_cell_has_a_command_of_its_own():
    assert len({cell.name for cell in CELLS}) == len(CELLS)
    assert {build_parser().parse_args(cell.command[1:]).output for cell in CELLS} == {f"runs/{c.name}" for c in CELLS}


def test_a_mean_needs_all_its_cells_and_a_miss_is_called_one():
    assert (results_page.mean([60, None]), results_page.mean([60, 70])) == (None, 65)
    assert "misses" in results_page.verdict(67.99, 68) and "meets" in results_page.verdict(68, 68)


def test_the_minutes_of_a_float32_run_are_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(results_page, "RESULTS", tmp_path)
    runs = [Cell("syngen", "15res", name) for name in ("bfloat16", "float32", "not-run")]
    for cell in runs[:2]:
        result = {"train_minutes": 12.3, "hardware": f"AMD EPYC, 2 threads, {cell.variant}"}
        (tmp_path / f"{cell.name}.json").write_text(json.dumps(result))
    assert list(map(results_page.minutes, runs)) == ["12", "12†", "–"]


def test_syntax_helps_only_by_more_than_the_seeds_differ():
    assert "Syntax helps" in results_page.syntax_verdict([64, 64.5, 65], [62, 62.5, 63])
    assert "Syntax does not help" in results_page.syntax_verdict([64, 64.5, 65], [61, 62.5, 64])


def test_scoring_by_text_ignores_which_occurrence_is_meant(data_folder):
    test = absa_hf.load_benchmark("14res-uabsa")["test"]

    def first(one, text):
        start = text.index(one["aspect"])
        return {"aspect_start": start, "aspect_end": start + len(one["aspect"]), "sentiment": one["sentiment"]}

    predictions = [[first(one, row["text"]) for one in row["tuples"]] for row in test]
    assert score_again(predictions, "14res-uabsa")["f1"] < score_by_text(predictions, "14res-uabsa")["f1"] == 100


def test_a_cell_is_filled_once_even_after_another_fails(backbones, data_folder, tmp_path, monkeypatch):
    options = ("--backbone", backbones["syngen"], "--set", "syntax=false", "--epochs", "1")
    failing = Cell("syngen", "15res-v1", "wrong", ("--epochs", "0"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "CELLS", [failing, Cell("syngen", "15res-v1", "tiny", options), Cell("seq2path", "15res")])
    monkeypatch.setattr(run, "write_pages", lambda: None)
    monkeypatch.setattr("sys.argv", ["run.py", "syngen"])
    for module in (run, result_files):
        monkeypatch.setattr(module, "RESULTS", tmp_path)
    with pytest.raises(SystemExit, match=r"Failed: syngen-15res-v1-wrong$"):
        run.main()
    (path,) = tmp_path.glob("*.json")
    result = json.loads(path.read_text())
    assert path.name == "syngen-15res-v1-tiny.json" and result["seed"] == cells.SEED
    assert result["test"] == score_again(result["predictions"], "15res-v1")
    assert result["projections"].keys() == {"aope", "uabsa"}

    os.utime(path, (0, 0))
    run.CELLS.remove(failing)
    run.main()
    assert path.stat().st_mtime == 0
