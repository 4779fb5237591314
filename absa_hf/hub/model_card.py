"""The model card, written from what a config records of its training: never a sentence or a local path."""

from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from ..tasks import get_task

_MARK = "<!-- Written by absa-hf at each save. Delete this line to keep your own edits. -->"
# What transformers puts in the card that it makes for a repository without one.
_STOCK_MARK = "This model card has been automatically generated."


def write_model_card(config: Any, folder: str | Path, model_id: str = "FOLDER_OR_HUB_ID") -> None:
    """Write README.md, unless a person has written it."""
    path = Path(folder) / "README.md"
    present = path.read_bytes() if path.exists() else _MARK.encode()
    if _MARK.encode() in present or _STOCK_MARK.encode() in present:
        path.write_text(_card(config, model_id), encoding="utf-8")


def _card(config: Any, model_id: str) -> str:
    run = config.training_run
    metadata = ModelCardData(
        language="en",
        library_name="transformers",
        base_model=config.backbone,
        metrics=["f1"],
        tags=["absa", "absa-hf", "aspect-based-sentiment-analysis", config.model_type, config.task],
    )
    facts = {
        "Architecture": config.model_type,
        "Task": f"`{config.task}`: {', '.join(get_task(config.task).elements)}",
        "Backbone": config.backbone and f"[{config.backbone}](https://huggingface.co/{config.backbone})",
        "Data": run.get("data"),
        "Data of the checkpoint that it started from": "; ".join(run.get("earlier_data", [])) or None,
        "Training sentences": run.get("sentences"),
        "Epochs": run.get("epochs"),
        "Seed": run.get("seed"),
        "Threshold": config.threshold,
    }
    if scores := run.get("validation"):
        facts["Validation precision, recall and F1"] = ", ".join(
            f"{scores[name]:.2f}" for name in ("precision", "recall", "f1")
        )
    rows = "\n".join(f"| {name} | {value} |" for name, value in facts.items() if value is not None)
    return f"""---
{metadata.to_yaml()}
---
{_MARK}

# Aspect-based sentiment analysis with {config.model_type}

This model turns an English review into tuples with character offsets and scores. It needs the `absa-hf` package.

```python
import absa_hf
from transformers import pipeline

absa = pipeline("absa", model="{model_id}")
absa("The rolls were big, but the sashimi wasn't fresh.")
```

| | |
|---|---|
{rows}

A tuple counts as right only if all its elements match exactly. The checkpoint and the threshold are chosen on the
validation split, so expect lower scores on new text, and much lower ones on another kind of product.
"""
