"""What one could build without this package. None of its code is in a timed path here."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

T5, BART = "google/flan-t5-base", "facebook/bart-base"
T5_BEAMS, T5_STEPS, BART_BEAMS = 6, 10, 4


@cache
def _translator(folder: Path) -> tuple[Any, Any]:
    import ctranslate2

    if not folder.exists():
        ctranslate2.converters.TransformersConverter(T5).convert(str(folder), quantization="int8")
    translator = ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=torch.get_num_threads())
    return translator, AutoTokenizer.from_pretrained(T5)


def by_ctranslate2(folder: Path, sentences: Sequence[str], batch_size: int) -> None:
    """Flan-T5 in int8. Call it in a process of its own: two OpenMP pools in one process slow each other."""
    translator, tokenizer = _translator(folder)
    translator.translate_batch(
        [encoding.tokens for encoding in tokenizer(sentences).encodings],
        max_batch_size=batch_size,
        beam_size=T5_BEAMS,
        num_hypotheses=T5_BEAMS,
        min_decoding_length=T5_STEPS,
        max_decoding_length=T5_STEPS,
    )


class Stock:
    """A plain backbone in float32."""

    def __init__(self, backbone: str) -> None:
        self.model = AutoModelForSeq2SeqLM.from_pretrained(backbone, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(backbone)

    def generate(self, sentences: Sequence[str], steps: Sequence[int], beams: int, batch_size: int) -> None:
        """Sorts by length. A batch takes as many steps as the most that one of its sentences needs."""
        jobs = sorted(zip(sentences, steps, strict=True), key=lambda job: len(job[0]))
        for start in range(0, len(jobs), batch_size):
            batch, lengths = zip(*jobs[start : start + batch_size], strict=True)
            inputs = self.tokenizer(batch, padding=True, return_tensors="pt")
            limits = {"min_new_tokens": max(lengths), "max_new_tokens": max(lengths)}
            self.model.generate(**inputs, **limits, num_beams=beams, no_repeat_ngram_size=0)

    def train_step(self, optimizer: Any, sentences: Sequence[str], paths: Sequence[Sequence[int]]) -> None:
        """Full fine-tuning, with each path as an example of its own."""
        labels = torch.nn.utils.rnn.pad_sequence([torch.tensor(path) for path in paths], True, -100)
        inputs = self.tokenizer(sentences, padding=True, return_tensors="pt")
        self.model.train()(**inputs, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
