"""The package's metric as a script for `evaluate.load(absa_hf.METRIC_PATH)`, which needs one import to a line."""

import json
from typing import Any

import datasets
import evaluate

import absa_hf


class AbsaF1(evaluate.Metric):
    """Tuples are kept as JSON, since `evaluate` wants fixed keys and each task has its own."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Exact-match precision, recall and F1 over sentiment tuples, from 0 to 100.",
            citation="",
            inputs_description="`predictions` and `references` each have one list of tuples per text.",
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add the tuples of several texts."""
        super().add_batch(predictions=[*map(json.dumps, predictions)], references=[*map(json.dumps, references)])

    def add(self, *, prediction: Any, reference: Any) -> None:
        """Add the tuples of one text."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        return absa_hf.score_tuples([*map(json.loads, predictions)], [*map(json.loads, references)])
