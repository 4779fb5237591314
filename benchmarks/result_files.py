"""Result files: a run's scores, and the predictions from which anyone can compute those again."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import torch
from cells import RESULTS, result_name

import absa_hf
from absa_hf.dataset_scripts.splits import training_splits
from absa_hf.hardware import fast_dtype
from absa_hf.schema import TERMS, TupleDict, offset_fields
from absa_hf.writing import whole_or_nothing

Found = list[list[TupleDict]]
Predict = Callable[[Sequence[str]], Found]


def hardware() -> str:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else torch.cpu.get_capabilities()["cpu_name"]
    return f"{device}, {torch.get_num_threads()} threads, {str(fast_dtype()).removeprefix('torch.')}"


def score_validation(benchmark: str, predict: Predict, seed: int) -> dict[str, float]:
    """On the rows that training validates on. For TASD those include a share of its train split."""
    _, rows = training_splits(absa_hf.load_benchmark(benchmark), seed)
    return absa_hf.score_tuples(predict([row["text"] for row in rows]), [row["tuples"] for row in rows])


def score_test(benchmark: str, predict: Predict) -> dict[str, Any]:
    """A result's `test` and `predictions`. Without their terms, the predictions hold none of the benchmark's text."""
    rows = absa_hf.load_benchmark(benchmark)["test"]
    found = predict(list(rows["text"]))
    return {"test": absa_hf.score_tuples(found, rows["tuples"]), "predictions": _without(TERMS, found)}


def with_terms(predictions: Found, texts: Sequence[str]) -> Found:
    """Stored predictions as the pipeline gave them."""

    def terms(one: TupleDict, text: str) -> TupleDict:
        spans = {term: (one[f"{term}_start"], one[f"{term}_end"]) for term in TERMS if f"{term}_start" in one}
        return {term: None if start is None else text[start:end] for term, (start, end) in spans.items()}

    return [[one | terms(one, text) for one in row] for row, text in zip(predictions, texts, strict=True)]


def score_again(predictions: Found, benchmark: str, task: str | None = None) -> dict[str, float]:
    """The scores of stored test predictions, on all their elements or on those of a smaller task."""
    test = absa_hf.load_data(benchmark, task)["test"]
    return absa_hf.score_tuples(with_terms(predictions, test["text"]), test["tuples"])


def score_by_text(predictions: Found, benchmark: str) -> dict[str, float]:
    """The same with terms compared as strings, so that it does not matter which occurrence of a term is meant."""
    test = absa_hf.load_benchmark(benchmark)["test"]
    return absa_hf.score_tuples(with_terms(predictions, test["text"]), _without(offset_fields(), test["tuples"]))


def write_result(result: dict[str, Any]) -> None:
    path = RESULTS / f"{result_name(result['model'], result['benchmark'], result['variant'])}.json"
    with whole_or_nothing(path) as file:
        file.write(json.dumps(result | {"hardware": hardware()}).encode() + b"\n")


def _without(keys: Sequence[str], found: Found) -> Found:
    return [[{key: value for key, value in one.items() if key not in keys} for one in row] for row in found]
