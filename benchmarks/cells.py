"""The cells of the papers' tables: the run that fills each, and the figure that the paper prints for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

RESULTS = Path(__file__).parent / "results"
SEED = 42
FURTHER_SEEDS = (43, 44)
BEAMS = (4, 6, 8, 10)
PROJECTIONS = ("aope", "uabsa")
"""SynGen's Pair and AESC are its triplets with one element left out."""


class Ablation(NamedTuple):
    label: str
    fields_off: Sequence[str]
    paper: tuple[float, float, float]

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(word for name in self.fields_off for word in ("--set", f"{name}=false"))


# Seq2Path's Table 3, for each number of beams.
ASTE = {
    "14res": (74.29, 73.00, 74.88, 75.52),
    "14lap": (64.09, 65.27, 64.20, 64.82),
    "15res": (65.42, 65.88, 64.89, 65.88),
    "16res": (73.67, 71.62, 72.67, 72.87),
}
# Its Tables 2, 4, 5 and 6, at 6 beams.
OTHER_TASKS = {
    **{"14res-aope": 76.92, "14lap-aope": 74.29, "15res-aope": 71.84, "16res-aope": 79.03},
    **{"15res-tasd": 65.20, "16res-tasd": 70.16},
    **{"14res-uabsa": 76.07, "14lap-uabsa": 69.94, "15res-uabsa": 67.71, "16res-uabsa": 75.18},
    **{"16res-acos": 58.06, "laptop-acos": 41.45},
}
# Its Table 7, on 15res.
NEGATIVES = {"swaps": 57.69, "mined": 62.46}

# SynGen's Table 1: Triplet, Pair and AESC.
SYNGEN = {
    "14res-v1": (74.02, 77.59, 79.72),
    "14lap-v1": (60.71, 68.53, 70.06),
    "15res-v1": (64.06, 69.35, 71.61),
    "16res-v1": (71.26, 77.34, 77.51),
}
# The same table's ablations on 15res-v1.
ABLATIONS = {
    "no-graph": Ablation("w/o graph", ["syntax_graph"], (62.86, 68.92, 70.50)),
    "no-gate": Ablation("w/o gate", ["syntax_gate"], (63.11, 68.68, 71.45)),
    "no-graph-or-gate": Ablation("w/o graph and gate", ["syntax_graph", "syntax_gate"], (57.44, 63.44, 65.80)),
    "span-bart": Ablation("SPAN-BART", ["syntax"], (60.11, 67.98, 69.95)),
}
# Its Table 2: value, rank and proportion.
ATTENTION = {"14res-v1": (0.00789, 0.11065, 0.36691), "14res": (0.00155, 0.28385, 0.11654)}


@dataclass(frozen=True)
class Cell:
    model: str
    benchmark: str
    variant: str | None = None
    options: tuple[str, ...] = ()
    """For `absa train`."""
    seed: int = SEED

    @property
    def name(self) -> str:
        return result_name(self.model, self.benchmark, self.variant)

    @property
    def checkpoint(self) -> Path:
        return Path("runs", self.name)

    @property
    def command(self) -> list[str]:
        where = ["--model", self.model, "--output", str(self.checkpoint)]
        return ["absa", "train", self.benchmark, *where, "--seed", str(self.seed), *self.options]


def result_name(*parts: str | None) -> str:
    return "-".join(filter(None, parts))


_SPAN_BART = ABLATIONS["span-bart"].options
CELLS = [
    *(Cell("seq2path", name) for name in ASTE),
    *(Cell("syngen", name) for name in SYNGEN),
    *(Cell("seq2path", name) for name in OTHER_TASKS),
    *(Cell("seq2path", "15res", kind, ("--negatives", kind)) for kind in NEGATIVES),
    Cell("seq2path", "15res", "paper", ("--recipe", "paper")),
    *(Cell("syngen", "15res-v1", name, ablation.options) for name, ablation in ABLATIONS.items()),
    *(Cell("syngen", "15res-v1", f"seed{seed}", seed=seed) for seed in FURTHER_SEEDS),
    *(Cell("syngen", "15res-v1", f"span-bart-seed{seed}", _SPAN_BART, seed) for seed in FURTHER_SEEDS),
    Cell("syngen", "14res"),
    *(Cell("syngen", name, "span-bart", _SPAN_BART) for name in ATTENTION),
    Cell("syngen", "15res"),
    Cell("seq2path", "15res", "syntax", ("--set", "syntax=true")),
]
