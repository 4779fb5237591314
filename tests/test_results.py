import json

import pytest

import absa_hf
from tests.support import ROOT

RESULTS = sorted((ROOT / "benchmarks/results").glob("*.json"))


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)
def test_the_committed_predictions_give_the_published_score(data_folder, path):
    result = json.loads(path.read_text())
    test = absa_hf.load_benchmark(result["benchmark"])["test"]
    for text, tuples in zip(test["text"], result["predictions"], strict=True):
        for one, term in ((one, term) for one in tuples for term in ("aspect", "opinion")):
            if one.get(f"{term}_start") is not None:
                one[term] = text[one[f"{term}_start"] : one[f"{term}_end"]]
    assert absa_hf.score_tuples(result["predictions"], test["tuples"]) == pytest.approx(result["test"])
    page = "absa_hf/builtin/README.md" if result["variant"] in ("builtin", "left-out") else "docs/results.md"
    assert f"{result['test']['f1']:.2f}" in (ROOT / page).read_text()
