"""Write docs/results.md from results_template.md and the result files, and the README's table from the same.

python benchmarks/results_page.py
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from string import Template
from typing import Any

from cells import (
    ABLATIONS,
    ASTE,
    ATTENTION,
    BEAMS,
    CELLS,
    FURTHER_SEEDS,
    NEGATIVES,
    OTHER_TASKS,
    PROJECTIONS,
    RESULTS,
    SEED,
    SYNGEN,
    Cell,
)

HERE = Path(__file__).parent
ROOT = HERE.parent
ASTE_TARGET, SYNGEN_TARGET, OTHER_TASKS_MARGIN = 68.0, 66.5, 1.5
SIX_BEAMS = {name: scores[BEAMS.index(6)] for name, scores in ASTE.items()}
_README_TABLE = re.compile(r"(?<=<!-- benchmarks/results_page\.py writes this table\. -->\n)(?:\|.*\n)*")
_COLUMNS = ("Validation", "Test", "Minutes")
_TRIPLET_COLUMNS = ("Validation", "Triplet", "Pair", "AESC", "Minutes")

Figure = float | None
"""`None` where a run has not been made."""


def figure(cell: Cell, *keys: str) -> Any:
    """An entry of the cell's result file, by default its test F1."""
    path = RESULTS / f"{cell.name}.json"
    value = json.loads(path.read_text()) if path.exists() else None
    for key in keys or ("test", "f1"):
        value = value and value[key]
    return value


def mean(values: Iterable[Figure]) -> Figure:
    """Only of a whole row, since the mean of some cells does not compare with the paper's mean of all."""
    row = list(values)
    known = [value for value in row if value is not None]
    return fmean(known) if len(known) == len(row) else None


def shown(value: Figure, paper: Figure = None, form: str = ".2f") -> str:
    ours = "–" if value is None else format(value, form).replace("-", "−")
    return ours if paper is None else f"{ours} ({shown(paper, form=form)})"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = ("| " + " | ".join(row) + " |" for row in (head, *rows))
    return "\n".join([first, "|" + "---|" * len(head), *others])


def verdict(value: Figure, target: float) -> str:
    if value is None:
        return f"The target for the mean is {target:.2f}."
    if value >= target:
        return f"The mean meets its target of {target:.2f}."
    return f"**The mean misses its target of {target:.2f}** by {target - value:.2f}."


def float32_mark(cell: Cell) -> str:
    return "†" if (figure(cell, "hardware") or "").endswith("float32") else ""


def minutes(cell: Cell) -> str:
    return shown(figure(cell, "train_minutes"), form=".0f") + float32_mark(cell)


def run_row(label: str, cell: Cell, *paper: float) -> list[str]:
    """With three figures from the paper, the row has SynGen's Pair and AESC too."""
    projections = [figure(cell, "projections", task, "f1") for task in PROJECTIONS] if len(paper) == 3 else []
    scores = map(shown, [figure(cell), *projections], paper or [None])
    return [label, shown(figure(cell, "validation", "f1")), *scores, minutes(cell)]


def default_mean(model: str, benchmarks: Iterable[str], *keys: str) -> Figure:
    return mean(figure(Cell(model, name), *keys) for name in benchmarks)


def seq2path_table(paper: dict[str, float], target: float) -> str:
    ours = default_mean("seq2path", paper)
    rows = [
        [*run_row(f"`{name}`", cell := Cell("seq2path", name), score), shown(figure(cell, "by_text", "f1"))]
        for name, score in paper.items()
    ]
    by_text = default_mean("seq2path", paper, "by_text", "f1")
    rows.append(["**Mean**", "", f"**{shown(ours, fmean(paper.values()))}**", "", shown(by_text)])
    return f"{table(('Data', *_COLUMNS, 'Test, by text'), rows)}\n\n{verdict(ours, target)}"


def beams_table() -> str:
    rows = []
    for i, k in enumerate(BEAMS):
        ours = [figure(Cell("seq2path", name), "beams", str(k), "test", "f1") for name in ASTE]
        paper = [scores[i] for scores in ASTE.values()]
        rows.append([str(k), *map(shown, [*ours, mean(ours)], [*paper, fmean(paper)])])
    return table(("Beams", *(f"`{name}`" for name in ASTE), "Mean"), rows)


def negatives_table() -> str:
    paper: dict[str | None, float] = dict([*NEGATIVES.items(), (None, SIX_BEAMS["15res"])])
    labels = ("Swaps (D1)", "Mined paths (D2)", "Both")
    rows = (
        run_row(label, Cell("seq2path", "15res", kind), paper[kind]) for label, kind in zip(labels, paper, strict=True)
    )
    return table(("Negatives", *_COLUMNS), rows)


def recipes_table() -> str:
    cells = (Cell("seq2path", "15res", variant) for variant in ("paper", None))
    return table(
        ("Recipe", *_COLUMNS), (run_row(cell.variant or "default", cell, SIX_BEAMS["15res"]) for cell in cells)
    )


def syngen_table() -> str:
    rows = [run_row(f"`{name}`", Cell("syngen", name), *paper) for name, paper in SYNGEN.items()]
    ours = [default_mean("syngen", SYNGEN)]
    ours += [default_mean("syngen", SYNGEN, "projections", task, "f1") for task in PROJECTIONS]
    means = map(shown, ours, map(fmean, zip(*SYNGEN.values(), strict=True)))
    rows.append(["**Mean**", "", *(f"**{text}**" for text in means), ""])
    return f"{table(('Data', *_TRIPLET_COLUMNS), rows)}\n\n{verdict(ours[0], SYNGEN_TARGET)}"


def ablations_table() -> str:
    rows = [run_row("SynGen", Cell("syngen", "15res-v1"), *SYNGEN["15res-v1"])]
    rows += [run_row(one.label, Cell("syngen", "15res-v1", name), *one.paper) for name, one in ABLATIONS.items()]
    return table(("Model", *_TRIPLET_COLUMNS), rows)


def seeds_table() -> str:
    full = [None, *(f"seed{seed}" for seed in FURTHER_SEEDS)]
    bare = ["span-bart", *(f"span-bart-seed{seed}" for seed in FURTHER_SEEDS)]
    scores, rows = [], []
    for label, variants in (("SynGen", full), ("SPAN-BART", bare)):
        cells = [Cell("syngen", "15res-v1", variant) for variant in variants]
        scores.append([figure(cell) for cell in cells])
        rows.append([label, *(shown(figure(cell)) + float32_mark(cell) for cell in cells), shown(mean(scores[-1]))])
    text = table(("Triplet F1", *(f"Seed {seed}" for seed in (SEED, *FURTHER_SEEDS)), "Mean"), rows)
    return text if None in scores[0] + scores[1] else f"{text}\n\n{syntax_verdict(*scores)}"


def syntax_verdict(full: Sequence[float], bare: Sequence[float]) -> str:
    gain, spread = fmean(full) - fmean(bare), max(max(scores) - min(scores) for scores in (full, bare))
    finding = "helps" if gain > spread else "does not help"
    return (
        f"**Syntax {finding} by more than the seeds differ.** It moves the mean by {shown(gain, form='+.2f')}, "
        f"and the seeds of one model lie up to {spread:.2f} apart."
    )


def attention_table() -> str:
    forms, rows = {"value": ".5f", "rank": ".3f", "proportion": ".1%"}, []
    for name, paper in ATTENTION.items():
        model, baseline = Cell("syngen", name), Cell("syngen", name, "span-bart")
        gains = map(shown, (figure(baseline, "attention", key) for key in forms), paper, forms.values())
        rows.append([f"`{name}`", *gains, shown(figure(model)), shown(figure(baseline))])
    return table(("Data", *map(str.title, forms), "SynGen's F1", "SPAN-BART's F1"), rows)


def comparison_table() -> str:
    models = {
        "SynGen": Cell("syngen", "15res"),
        "Seq2Path": Cell("seq2path", "15res"),
        "Seq2Path with the syntactic channel": Cell("seq2path", "15res", "syntax"),
    }
    return table(("Model", *_COLUMNS), (run_row(*item) for item in models.items()))


def fine_tuning_table() -> str:
    run = json.loads((HERE / "fine_tuning.json").read_text())
    row = [shown(run["before"]["f1"]), shown(run["after"]["f1"]), shown(run["train_minutes"], form=".1f")]
    return table(("Before", "After", "Minutes"), [row])


def results_page() -> str:
    missing = sum(figure(cell) is None for cell in CELLS)
    progress = f"\n**{missing} of the {len(CELLS)} runs have not been made yet.** A dash marks their cells.\n"
    return Template((HERE / "results_template.md").read_text("utf-8")).substitute(
        seed=SEED,
        hardware="; ".join(sorted({figure(cell, "hardware") for cell in CELLS} - {None})),
        progress=progress if missing else "",
        aste=seq2path_table(SIX_BEAMS, ASTE_TARGET),
        beams=beams_table(),
        other_tasks=seq2path_table(OTHER_TASKS, fmean(OTHER_TASKS.values()) - OTHER_TASKS_MARGIN),
        negatives=negatives_table(),
        recipes=recipes_table(),
        dropped_paths=shown(figure(Cell("seq2path", "15res", "paper"), "dropped_paths"), form=",d"),
        syngen=syngen_table(),
        ablations=ablations_table(),
        seeds=seeds_table(),
        attention=attention_table(),
        comparison=comparison_table(),
        fine_tuning=fine_tuning_table(),
    )


def readme() -> str:
    families = {
        "seq2path": ("Seq2Path, ASTE V2", SIX_BEAMS),
        "syngen": ("SynGen, ASTE V1", {n: p[0] for n, p in SYNGEN.items()}),
    }
    rows = []
    for model, (label, paper) in families.items():
        ours = [figure(Cell(model, name)) for name in paper]
        rows.append([label, *map(shown, [*ours, mean(ours)], [*paper.values(), fmean(paper.values())])])
    headline = table(("Test F1 (the paper's)", *(f"`{name}`" for name in ASTE), "Mean"), rows)
    return _README_TABLE.sub(lambda _: headline + "\n", (ROOT / "README.md").read_text("utf-8"))


def write_pages() -> None:
    (ROOT / "docs/results.md").write_text(results_page(), "utf-8")
    (ROOT / "README.md").write_text(readme(), "utf-8")


if __name__ == "__main__":
    write_pages()
