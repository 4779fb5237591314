import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, TrainingArguments, pipeline

import absa_hf
from absa_hf import DataCollatorForAbsa, PointerLogitsProcessor, SynGenConfig
from absa_hf.modeling.syngen.pointers import END, FIRST_WORD, START, read_pointers, write_pointers
from absa_hf.schema import SentimentTuple, Span
from absa_hf.tasks import TASKS
from tests.support import assert_same, lessons, texts, unscored

SENTENCES = texts(lessons())


def test_the_pointer_distribution_follows_equations_9_to_14(untrained):
    model, tokenizer = untrained("syngen", alpha=0.3)
    inputs = tokenizer("Good jalapeño", return_tensors="pt")
    last = inputs["input_ids"].shape[1] - 1
    assert inputs["word_index"][0].tolist()[:4] == [0, 1, 2, 2]

    embedded = model.model.shared(inputs["input_ids"])[0]
    semantic = model.model.encoder(inputs["input_ids"]).last_hidden_state
    fused = model.syntax(semantic, inputs["word_index"], inputs["pos_ids"], inputs["head_index"])
    mixed = 0.3 * model.mlp(fused[0]) + 0.7 * embedded
    sentiments = model.model.shared(torch.tensor(tokenizer.pieces(["positive", "negative", "neutral"]))[:, 0])
    read = torch.stack([embedded[0], embedded[2], sentiments[1]])
    state = model.model.decoder(inputs_embeds=read[None], encoder_hidden_states=fused).last_hidden_state[0]
    expected = (state @ torch.cat([mixed[[0, last]], sentiments, mixed[[1, 2]]]).T).softmax(-1)

    logits = model(**inputs, decoder_input_ids=torch.tensor([[START, FIRST_WORD + 1, 3]])).logits[0]
    assert logits.shape == (3, 2 + 5)
    torch.testing.assert_close(logits.softmax(-1), expected)


def test_the_loss_is_the_negative_log_likelihood_of_the_sorted_tuples(untrained):
    model, tokenizer = untrained("syngen")
    row = lessons()[0]
    batch = DataCollatorForAbsa(tokenizer)([row | {"tuples": row["tuples"][::-1]}])
    soup, cold, waiter, very, kind = (FIRST_WORD + word for word in (1, 3, 6, 8, 9))
    ids = torch.tensor([START, soup, soup, cold, cold, 3, waiter, waiter, very, kind, 2, END])
    logits = model(**tokenizer(row["text"], return_tensors="pt"), decoder_input_ids=ids[None, :-1]).logits[0]
    torch.testing.assert_close(model(**batch).loss, -logits.log_softmax(-1)[range(11), ids[1:]].sum())


@pytest.mark.parametrize("checkpointing", [False, True])
def test_the_gradient_is_that_of_the_loss_with_its_dropout(untrained, checkpointing):
    model, tokenizer = untrained("syngen", dropout=0.3, attention_dropout=0.3)
    batch, weight = DataCollatorForAbsa(tokenizer)(lessons()), model.train().model.encoder.layers[0].fc1.weight
    if checkpointing:
        model.activation_checkpointing_enable()

    def loss(seed=0):
        torch.manual_seed(seed)
        return model(**batch).loss

    assert loss() == loss() != loss(seed=1)
    loss().backward()
    before, step = loss().item(), 0.01 * weight.grad / weight.grad.norm()
    weight.data += step
    assert loss().item() - before == pytest.approx((step * weight.grad).sum().item(), rel=0.05)


def test_padding_changes_nothing(untrained):
    model, tokenizer = untrained("syngen")
    prefix = torch.tensor([[START, FIRST_WORD, FIRST_WORD + 1]])
    alone = model(**tokenizer("Good soup", return_tensors="pt"), decoder_input_ids=prefix).logits[0]
    padded = tokenizer(["Good soup", SENTENCES[0]], padding="max_length", max_length=40, return_tensors="pt")
    logits = model(**padded, decoder_input_ids=prefix.repeat(2, 1)).logits[0]
    torch.testing.assert_close(logits[:, :7], alone)
    assert logits[:, 7:].isneginf().all()


@pytest.mark.parametrize("beams", [1, 4])
def test_cached_and_uncached_decoding_agree(taught, beams):
    absa = pipeline("absa", model=taught("syngen"), device="cpu")
    inputs = absa.tokenizer([*SENTENCES, "The kind soup was very slow"], padding=True, return_tensors="pt")
    cached, uncached = (absa.model.generate(**inputs, num_beams=beams, use_cache=use) for use in (True, False))
    assert torch.equal(cached.sequences, uncached.sequences)
    torch.testing.assert_close(cached.sequences_scores, uncached.sequences_scores, atol=1e-4, rtol=1e-4)


@given(st.sampled_from(["aste", "aope", "uabsa"]), st.integers(0, 6), st.integers(0, 2**31))
def test_the_processor_allows_only_well_formed_tuples(task, words, seed):
    processor = PointerLogitsProcessor(SynGenConfig(task=task), torch.arange(words + 1)[None])
    rng, ids = torch.Generator().manual_seed(seed), [START]
    while len(ids) == 1 or ids[-1] != END:
        ids.append(int(processor(torch.tensor([ids]), torch.randn(1, FIRST_WORD + 8, generator=rng)).argmax()))
        assert len(ids) <= processor.longest_output + 1
    tuples = read_pointers(TASKS[task], ids[1:], [0.0] * len(ids))
    assert len(write_pointers(TASKS[task], tuples)) == len(ids)
    assert all(0 <= span.start < span.end <= words for one in tuples for span in one.spans)


def test_a_score_is_the_product_over_the_tuples_steps():
    steps = torch.tensor([0.5, 1.0, 0.5, 1.0, 1.0, 0.8, 0.1]).log().tolist()
    found = read_pointers(TASKS["uabsa"], [5, 6, 2, 8, 8, 3, END], steps)
    assert found == [SentimentTuple(Span(3, 4), sentiment="negative"), SentimentTuple(Span(0, 2), sentiment="positive")]
    assert [one.score for one in found] == pytest.approx([0.8, 0.25])


@pytest.mark.parametrize(
    "fields",
    [{"syntax_graph": False}, {"syntax_gate": False}, {"syntax_graph": False, "syntax_gate": False}, {"syntax": False}],
)
def test_an_ablation_is_a_config_field_that_survives_a_save(untrained, tmp_path, fields):
    model, tokenizer = untrained("syngen", **fields)
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    names = " ".join(loaded.state_dict())
    has_channel = fields.get("syntax", True)
    assert ("syntax.graph" in names) == (has_channel and fields.get("syntax_graph", True))
    assert ("syntax.gate" in names) == (has_channel and fields.get("syntax_gate", True))
    batch = DataCollatorForAbsa(tokenizer)(lessons())
    assert ("pos_ids" in batch) == has_channel
    assert loaded(**batch).loss == model(**batch).loss


def test_span_bart_learns_without_a_parser(taught):
    found = pipeline("absa", model=taught("syngen", syntax=False))(SENTENCES)
    assert [unscored(tuples) for tuples in found] == [unscored(row["tuples"]) for row in lessons()]


def test_barts_generation_settings_do_not_reach_the_pointers(backbones, tmp_path):
    shutil.copy(f"{backbones['syngen']}/tokenizer.json", tmp_path)
    bart = AutoModel.from_pretrained(backbones["syngen"])
    bart.save_pretrained(tmp_path)
    config = (tmp_path / "config.json").read_text()
    legacy = '{"no_repeat_ngram_size": 3, "num_beams": 4, "forced_bos_token_id": 0, "early_stopping": true,'
    (tmp_path / "config.json").write_text(config.replace("{", legacy, 1))

    def found(backbone):
        torch.manual_seed(0)
        model, tokenizer = absa_hf.new_model("syngen", backbone, syntax=False)
        model.save_pretrained(tmp_path / "out")
        return pipeline("absa", model=AutoModel.from_pretrained(tmp_path / "out"), tokenizer=tokenizer)(SENTENCES)

    assert_same(found(str(tmp_path)), found(backbones["syngen"]))


def test_what_pointers_cannot_express_is_said_before_training(backbones, untrained, tmp_path):
    with pytest.raises(absa_hf.AbsaError, match="cannot express the categories of tasd"):
        absa_hf.new_model("syngen", backbones["syngen"], "tasd", ["food"])
    model, tokenizer = untrained("syngen", syntax=False)
    trainer = absa_hf.AbsaTrainer(
        model, TrainingArguments(tmp_path), None, lessons(implicit=True)[-2:], None, tokenizer
    )
    with pytest.raises(absa_hf.AbsaError, match="2 because a term is implicit"):
        trainer.train()
