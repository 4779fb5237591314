import csv
import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import datasets
import pytest

from absa_hf import AbsaError, load_benchmark, load_data
from absa_hf.dataset_scripts.catalogue import BENCHMARKS


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("datasets"))


@pytest.fixture(scope="module")
def counts(data_folder):
    with (data_folder / "counts.tsv").open() as file:
        return {row.pop("path"): [*map(int, row.values())] for row in csv.DictReader(file, delimiter="\t")}


def test_the_catalogue_has_every_counted_file(counts):
    assert counts.keys() <= {path for benchmark in BENCHMARKS.values() for path in benchmark.files.values()}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_matches_its_source(data_folder, counts, cache, name):
    splits, benchmark = load_benchmark(name, cache), BENCHMARKS[name]
    assert list(splits) == ["train", "validation", "test"]
    for split, path in benchmark.files.items():
        assert isinstance(splits[split].features["tuples"], datasets.List)
        rows = splits[split].to_list()
        tuples = [row["tuples"] for row in rows]
        if not name.startswith("dmaste"):
            distinct = sum(len(set(map(json.dumps, row))) for row in tuples)
            assert [len(rows), sum(map(len, tuples)), distinct, tuples.count([])] == counts[path]
        if not name.endswith("-v1"):
            lines = (data_folder / path).read_text("utf-8").rstrip("\n").split("\n")
            assert [row["text"] for row in rows] == [
                line.split("\t" if "ACOS" in path else "####")[0] for line in lines
            ]
        for row in rows:
            for one, term in ((one, term) for one in row["tuples"] for term in benchmark.task.terms):
                if one[f"{term}_start"] is not None:
                    assert row["text"][one[f"{term}_start"] : one[f"{term}_end"]] == one[term]


def test_v1_terms_are_those_that_the_source_spells_out(data_folder, cache):
    source = json.loads((data_folder / BENCHMARKS["15res-v1"].files["validation"]).read_text())
    for row, record in zip(load_benchmark("15res-v1", cache)["validation"], source, strict=True):
        assert [one["opinion"].split() for one in row["tuples"]] == [one["term"] for one in record["opinions"]]


def test_dmaste_has_implicit_aspects(data_folder, cache):
    tuples = [one for row in load_benchmark("dmaste-home", cache)["test"] for one in row["tuples"]]
    assert 0.3 < sum(one["aspect"] is None for one in tuples) / len(tuples) < 0.6


def test_a_benchmark_can_be_cut_down_to_another_task(data_folder):
    assert (
        load_data("15res", "aope")["test"][0]["tuples"][0].keys()
        == load_data("15res-aope")["test"][0]["tuples"][0].keys()
    )
    with pytest.raises(AbsaError, match="needs labels for the category"):
        load_data("15res", "tasd")


def test_a_wrong_name_lists_the_right_ones():
    with pytest.raises(AbsaError, match=r"14res, 14lap.*dmaste-home"):
        load_benchmark("14rest")


def test_a_missing_source_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSA_HF_DATA", str(tmp_path))
    with pytest.raises(AbsaError, match=r"Could not get .* set ABSA_HF_DATA"):
        load_benchmark("14res", str(tmp_path / "cache"))


def test_a_download_is_checked_and_then_cached(data_folder, tmp_path, monkeypatch):
    for path in BENCHMARKS["15res"].files.values():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(data_folder / path, tmp_path / path)
    (tmp_path / path).write_text("Changed.####[]\n")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("ABSA_HF_DATA", f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(AbsaError, match=r"test_triplets.txt does not have the expected SHA-256"):
            load_benchmark("15res", str(tmp_path / "cache"))
        shutil.copyfile(data_folder / path, tmp_path / path)
        assert len(load_benchmark("15res", str(tmp_path / "cache"))["test"]) == 322
        server.shutdown()
    assert len(load_benchmark("15res", str(tmp_path / "cache"))["test"]) == 322
    with pytest.raises(AbsaError, match="Could not get"):
        load_benchmark("16res", str(tmp_path / "cache"))
