"""The benchmarks as a `datasets` builder: downloaded on demand, checked and cached."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import datasets

from ..errors import AbsaError
from ..schema import Row
from ..tasks import Task
from .catalogue import get_benchmark

GITHUB = "https://raw.githubusercontent.com"
SOURCE_VARIABLE = "ABSA_HF_DATA"


def load_benchmark(name: str, cache_dir: str | None = None) -> datasets.DatasetDict:
    """The `train`, `validation` and `test` splits of a benchmark, as rows of `{"text": ..., "tuples": [...]}`.

    The files come from GitHub, or from the folder or URL that the environment variable `ABSA_HF_DATA` names.
    """
    source = os.environ.get(SOURCE_VARIABLE) or GITHUB
    source = source.rstrip("/") if "://" in source else str(Path(source).expanduser().resolve())
    builder = AbsaBenchmark(config_name=get_benchmark(name).name, source=source, cache_dir=cache_dir)
    builder.download_and_prepare()
    return builder.as_dataset()


def row_features(task: Task) -> datasets.Features:
    fields = {}
    for element in task.elements:
        fields[element] = datasets.Value("string")
        if element in task.terms:
            fields[f"{element}_start"] = fields[f"{element}_end"] = datasets.Value("int32")
    return datasets.Features({"text": datasets.Value("string"), "tuples": datasets.List(fields)})


@dataclass
class BenchmarkConfig(datasets.BuilderConfig):
    source: str = GITHUB


class AbsaBenchmark(datasets.GeneratorBasedBuilder):
    """Builds the benchmark that its `config_name` names."""

    BUILDER_CONFIG_CLASS = BenchmarkConfig
    # Part of the cache's path: raise it whenever a reader's output changes.
    VERSION = datasets.Version("1.0.0")

    def _info(self) -> datasets.DatasetInfo:
        benchmark = get_benchmark(self.config.name)
        return datasets.DatasetInfo(features=row_features(benchmark.task), homepage=benchmark.homepage)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(split, {"file": self._fetch(path, dl_manager)})
            for split, path in get_benchmark(self.config.name).files.items()
        ]

    def _generate_examples(self, file: str) -> Iterator[tuple[int, Row]]:
        benchmark = get_benchmark(self.config.name)
        yield from enumerate(benchmark.read(Path(file).read_text(encoding="utf-8")))

    def _fetch(self, path: str, dl_manager: Any) -> str:
        address = f"{self.config.source}/{path}"
        try:
            file = Path(dl_manager.download(address))
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
        except Exception as error:  # Each protocol has errors of its own.
            raise AbsaError(
                f"Could not get {address}. Check the connection, or set {SOURCE_VARIABLE} to a folder or URL that "
                "has this file under the same <owner>/<repository>/<commit>/<path>."
            ) from error
        # `datasets` itself no longer verifies checksums.
        if f"{digest}  {path}" not in (files(__package__) / "SHA256SUMS").read_text().splitlines():
            if "://" in address and not address.startswith("file:"):
                file.unlink()  # The cached copy would fail again after the source is mended.
            raise AbsaError(
                f"{address} does not have the expected SHA-256 checksum. Try again, or replace it with an unchanged "
                f"copy of {GITHUB}/{path}."
            )
        return str(file)
