"""Seq2Path with the paper's flat set of tokens."""

import pytest
import torch
from transformers import T5ForConditionalGeneration, pipeline

from absa_hf import ConstrainedPathLogitsProcessor, DataCollatorForAbsa
from absa_hf.labels import unpack_labels
from absa_hf.modeling.seq2path.grammar import PathGrammar
from tests.support import assert_valid, lessons, texts, unscored

FLAT = {"flat_tokens": True, "empty_path": False}


def test_the_loss_is_t5s_own_under_the_papers_mask(untrained):
    model, tokenizer = untrained(**FLAT)
    config, batch = model.config, DataCollatorForAbsa(tokenizer, swaps=4)(lessons()[:1])
    (grammar,) = PathGrammar.for_batch(config, batch["input_ids"], batch["word_index"])
    losses = []
    for one, is_true in unpack_labels(batch["labels"], [])[0].items():
        path = torch.tensor([*grammar.write(one), config.true_id if is_true else config.false_id, config.eos_token_id])
        logits = T5ForConditionalGeneration.forward(model, batch["input_ids"], labels=path[None]).logits[0]
        steps = torch.nn.functional.cross_entropy(logits, path, reduction="none")
        losses.append(steps.sum() if is_true else steps[-2:].sum())
    assert len(losses) > 2
    torch.testing.assert_close(model(**batch).loss, sum(losses) / len(losses))


def test_the_processor_allows_the_same_pieces_until_the_end(untrained):
    model, tokenizer = untrained(**FLAT)
    inputs = tokenizer(["good soup"], return_tensors="pt")
    processor = ConstrainedPathLogitsProcessor(model.config, inputs["input_ids"], inputs["word_index"])
    scores = torch.randn(1, model.config.vocab_size)
    names = ["▁good", "▁soup", "▁|", "<extra_id_0>", "▁positive", "▁negative", "▁neutral", "▁true", "▁false", "</s>"]
    allowed = sorted(tokenizer.convert_tokens_to_ids(names))
    for prefix in ([0], [0, *allowed[2:6]]):
        (processed,) = processor(torch.tensor([prefix]), scores)
        assert processed.isfinite().nonzero()[:, 0].tolist() == allowed
        torch.testing.assert_close(processed[allowed], scores.log_softmax(-1)[0, allowed])
    (ended,) = processor(torch.tensor([[0, allowed[2], tokenizer.eos_token_id]]), scores)
    assert ended.isfinite().nonzero()[:, 0].tolist() == [tokenizer.eos_token_id]


def test_a_path_that_matches_no_span_is_dropped_and_counted(untrained):
    model, tokenizer = untrained(**FLAT)
    output = model.generate(**tokenizer(["good soup"], return_tensors="pt"))
    assert (len(output.sequences), output.candidates, model.dropped_paths) == (6, [[]], 6)


@pytest.mark.parametrize(
    ("path", "is_whole"),
    [
        ("hot soup | good | positive true", True),
        ("soup | good | neutral false", True),
        ("soup hot | good | positive true", False),
        ("soup | positive true", False),
        ("soup | good | positive", False),
        ("soup | good | positive true true", False),
        ("", False),
    ],
)
def test_which_paths_spell_a_tuple(untrained, path, is_whole):
    model, tokenizer = untrained(**FLAT)
    inputs = tokenizer(["good hot soup"], return_tensors="pt")
    (grammar,) = PathGrammar.for_batch(model.config, inputs["input_ids"], inputs["word_index"])
    assert grammar.is_whole(tuple(tokenizer.backend_tokenizer.encode(path).ids)) == is_whole


def test_a_taught_model_returns_its_lessons(taught):
    absa, rows = pipeline("absa", model=taught(**FLAT), dtype=torch.float32), lessons()[:3]
    for row, found in zip(rows, absa(texts(rows)), strict=True):
        assert_valid(row["text"], found)
        assert unscored(found) == unscored(row["tuples"])
