import copy
import json
import random
import shutil

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModel, GenerationMixin, T5ForConditionalGeneration, pipeline

import absa_hf
from absa_hf import ConstrainedPathLogitsProcessor, DataCollatorForAbsa, DiscriminativePruningLogitsProcessor
from absa_hf.labels import pack_labels, unpack_labels
from absa_hf.modeling.dropout import dropout
from absa_hf.modeling.seq2path.grammar import PathGrammar
from absa_hf.schema import SentimentTuple, Span
from absa_hf.tasks import TASKS
from absa_hf.tokenization.sentences import Sentence
from tests.support import assert_same, assert_valid, lessons, texts, unscored


def separate_paths_loss(model, batch):
    """Equation 9 the plain way: each path on its own through the stock T5, under the mask of equations 7 and 8."""
    config, losses = model.config, []
    grammars = PathGrammar.for_batch(config, batch["input_ids"], batch["word_index"])
    for i, verdicts in enumerate(unpack_labels(batch["labels"], config.categories)):
        input_ids = batch["input_ids"][i][batch["attention_mask"][i].bool()][None]
        path_losses = []
        paths = {
            (*grammars[i].write(one), config.true_id if is_true else config.false_id, config.eos_token_id): is_true
            for one, is_true in verdicts.items()
        }
        for path, is_true in (paths if any(paths.values()) else paths | {(config.eos_token_id,): True}).items():
            logits = T5ForConditionalGeneration.forward(model, input_ids, labels=torch.tensor([path])).logits[0]
            steps = [logits[t, grammars[i].options(path[:t])].logsumexp(0) - logits[t, p] for t, p in enumerate(path)]
            path_losses.append(sum(steps if is_true else steps[-2:]))
        losses.append(sum(path_losses) / len(path_losses))
    return sum(losses) / len(losses)


def with_random_adapter(model):
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.02)
    return model


@pytest.mark.parametrize(("backbone", "task", "rank"), [("seq2path", "acos", 0), ("t5", "aste", 0), ("t5", "aope", 4)])
def test_the_tree_loss_and_its_gradient_are_those_of_separate_paths(backbones, backbone, task, rank):
    rows = lessons(task, implicit=True)
    categories = sorted({one["category"] for row in rows for one in row["tuples"] if "category" in one})
    model, tokenizer = absa_hf.new_model("seq2path", backbones[backbone], task, categories, lora_rank=rank)
    model = with_random_adapter(model.float()).train()
    random.seed(0)
    batch = DataCollatorForAbsa(tokenizer, swaps=4)(rows)
    weights = [weight for weight in model.parameters() if weight.requires_grad]

    tree, separate = model(**batch).loss, separate_paths_loss(model, batch)
    torch.testing.assert_close(tree, separate)
    torch.testing.assert_close(
        torch.autograd.grad(tree, weights), torch.autograd.grad(separate, weights), atol=1e-4, rtol=1e-3
    )


def test_a_negative_that_spells_a_gold_path_is_dropped(untrained):
    model, tokenizer = untrained()
    inputs = tokenizer(["good soup and soup"], return_tensors="pt")
    gold, twin = (SentimentTuple(Span(at, at + 1), Span(0, 1), None, "positive") for at in (1, 3))
    alone = model(**inputs, labels=pack_labels([{gold: True}], [])).loss
    assert model(**inputs, labels=pack_labels([{gold: True, twin: False}], [])).loss == alone


def test_a_batch_without_paths_has_a_loss_of_zero(untrained):
    model, tokenizer = untrained(empty_path=False)
    loss = model(**DataCollatorForAbsa(tokenizer)([{"text": " ", "tuples": []}])).loss
    assert loss == 0 and loss.requires_grad


def test_dropout_drops_at_its_rate_and_keeps_the_mean():
    dropped = dropout(torch.ones(333, 301), 0.25)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize(("rate", "is_training"), [(0.3, True), (0.0, True), (0.3, False)])
def test_the_loss_is_random_only_in_training_with_dropout(untrained, rate, is_training):
    model, tokenizer = untrained(dropout_rate=rate)
    batch = DataCollatorForAbsa(tokenizer)(lessons())
    first, second = (model.train(is_training)(**batch).loss.item() for _ in range(2))
    assert (first != second) == (is_training and rate > 0)


@pytest.fixture(scope="module", params=TASKS)
def of_each_task(untrained, request):
    return untrained(task=request.param)


@settings(max_examples=60)
@given(st.lists(st.text(max_size=8) | st.sampled_from(["|", "true", "</s>", "soup", "soups"])), st.randoms())
def test_any_finished_path_is_a_valid_tuple(of_each_task, words, rng):
    model, tokenizer = of_each_task
    text = " ".join(words)
    inputs = tokenizer([text], return_tensors="pt")
    (grammar,) = PathGrammar.for_batch(model.config, inputs["input_ids"], inputs["word_index"])
    path = ()
    while options := grammar.options(path):
        path += (rng.choice(options),)
    assume(path != (model.config.eos_token_id,))
    assert path[-1] == model.config.eos_token_id and path[-2] in grammar.format.verdicts
    assert len(path) <= grammar.longest_path
    found = grammar.read(path[:-2], 1.0)
    assert {grammar.write(one) for one in found} == {path[:-2]}
    assert_valid(text, tokenizer.to_dicts(text, [(Sentence.whole(text), found)], 0.0), tokenizer.task)


@pytest.mark.parametrize(("task", "floor"), [("aste", 3.0), ("acos", 5.0)])
def test_the_tree_search_finds_what_a_wide_beam_search_finds(taught, task, floor):
    absa = pipeline("absa", model=taught("seq2path", task), dtype=torch.float32, device="cpu")
    sentences = [*texts(lessons())[:2], "The kind soup was slow", "Crisp bread"]
    inputs, floors = absa.tokenizer(sentences, padding=True, return_tensors="pt"), {"floor": floor, "floor_verdict": 0}
    tree, beams = (absa.model.generate(**inputs, **floors, num_beams=k).candidates for k in (None, 150))
    assert sum(map(len, tree)) > 2 * len(sentences)
    for grown, searched in zip(tree, beams, strict=True):
        assert {one: one.score for one in grown} == pytest.approx({one: one.score for one in searched}, abs=1e-4)


def test_a_less_probable_path_needs_a_surer_verdict(taught):
    absa = pipeline("absa", model=taught(), dtype=torch.float32, device="cpu")
    inputs = absa.tokenizer("The kind soup was slow", return_tensors="pt")
    every, sure = (absa.model.generate(**inputs, threshold=0.0, floor=6.0, floor_verdict=v) for v in (0.0, 0.75))
    verdicts = torch.tensor([one.score for one in every.candidates[0]])
    paths = every.sequences_scores - verdicts.log()
    stays = verdicts >= 0.75 * ((paths.max() - paths) / 6).sqrt()
    assert sure.candidates[0] == [one for one, kept in zip(every.candidates[0], stays, strict=True) if kept]
    assert 0 < stays.sum() < len(stays)


def test_both_searches_give_a_path_the_same_score(taught):
    absa = pipeline("absa", model=taught(), dtype=torch.float32, device="cpu")
    inputs = absa.tokenizer(texts(lessons())[0], return_tensors="pt")
    tree, beams = (absa.model.generate(**inputs, num_beams=k).sequences_scores[:2] for k in (None, 6))
    torch.testing.assert_close(tree, beams, atol=1e-4, rtol=0)


@pytest.mark.parametrize("beams", [None, 6])
def test_the_empty_path_leaves_a_plain_sentence_no_candidate(taught, beams):
    absa = pipeline("absa", model=taught(), dtype=torch.float32, device="cpu")
    assert absa("We came on a Tuesday.", threshold=0.0, num_beams=beams) == []


@pytest.mark.parametrize("beams", [None, 6])
def test_scores_and_the_threshold_follow_the_configs_line(taught, beams):
    absa, text = pipeline("absa", model=taught(), dtype=torch.float32, num_beams=beams), "Our bread wasn't special."
    (raw,) = absa(text)
    absa.model.config.score_slope, absa.model.config.score_shift = 0.1, -1.0
    expected = torch.sigmoid(0.1 * torch.tensor(raw["score"], dtype=torch.float64).logit() - 1).item()
    assert absa(text, threshold=expected - 0.01)[0] == raw | {"score": pytest.approx(expected)}
    assert absa(text, threshold=expected + 0.01) == []


FIELDS_SINCE_FORMAT = {
    2: ["empty_path", "skipped_layers", "score_slope", "score_shift"],
    3: ["flat_tokens", "floor_verdict"],
}


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_an_earlier_format_opens_whole(taught, tmp_path, version):
    shutil.copytree(source := taught(empty_path=False, floor_verdict=0.0), tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text()) | {"format_version": version}
    for field in (field for since, fields in FIELDS_SINCE_FORMAT.items() if since > version for field in fields):
        del config[field]
    (tmp_path / "config.json").write_text(json.dumps(config))
    old, new = (pipeline("absa", model=str(folder))(texts(lessons())) for folder in (tmp_path, source))
    assert old == new and old[0]


@pytest.mark.parametrize("rank", [0, 2])
def test_skipped_layers_are_neither_loaded_nor_saved(untrained, tmp_path, rank):
    model, tokenizer = untrained(lora_rank=rank, skipped_layers=[1])
    model.save_pretrained(tmp_path)
    loaded, batch = AutoModel.from_pretrained(tmp_path, dtype=torch.float32), DataCollatorForAbsa(tokenizer)(lessons())
    assert not [
        name for file in tmp_path.glob("*.safetensors") for name in load_file(file) if "decoder.block.1" in name
    ]
    torch.testing.assert_close(loaded(**batch).loss, separate_paths_loss(model, batch))
    with pytest.raises(absa_hf.AbsaError, match="from 1 to 1"):
        untrained(skipped_layers=[0])


def test_a_sentence_in_capitals_is_read_in_lower_case(taught):
    text = texts(lessons())[0].upper()
    assert [one["aspect"] for one in pipeline("absa", model=taught())(text)] == ["SOUP", "WAITER"]


def test_a_model_taught_thirty_tuples_returns_all_thirty(untrained, teach):
    aspects, opinions = ["rice", "beans", "soup", "bread", "wine", "tea"], ["fresh", "cheap", "warm", "rich", "light"]
    text = f"The {', '.join(aspects)} were {', '.join(opinions)}."
    rows = lessons(source={text: [(None, aspect, opinion, "positive") for aspect in aspects for opinion in opinions]})
    found = pipeline("absa", model=teach(*untrained(), rows))(text)
    assert len(found) == 30 and unscored(found) == unscored(rows[0]["tuples"])


@pytest.mark.parametrize(("task", "starts"), [("uabsa", [4, 27]), ("tasd", [4])])
def test_only_a_lone_aspect_stands_for_each_occurrence(untrained, teach, task, starts):
    text = "The soup was cold, and the soup was late."
    rows = lessons(task, source={text: [("SERVICE", "soup", None, "negative")]})
    found = pipeline("absa", model=teach(*untrained(task=task), rows, epochs=60))(text)
    assert [(one["aspect"], one["aspect_start"]) for one in found] == [("soup", start) for start in starts]


@pytest.mark.parametrize("text", ["soup " * 80, "a" * 3000, " ".join(f"w{n}" for n in range(80))], ids=len)
def test_a_model_with_nothing_to_say_grows_a_small_tree(untrained, text):
    model, tokenizer = untrained()
    forks = []

    def count(prefix, scores):
        forks.append(prefix.shape[1])
        return scores

    model.generate(**tokenizer([text], return_tensors="pt"), logits_processor=[count])
    assert 0 < len(forks) < 5000 and max(forks) <= 100


def test_a_processor_can_tell_the_sentences_apart(taught):
    absa, sentences = pipeline("absa", model=taught(), device="cpu"), texts(lessons())[:1] * 2
    everything, soup = range(absa.model.config.vocab_size), absa.tokenizer.pieces(["soup"])[0][0]
    output = absa.model.generate(
        **absa.tokenizer(sentences, return_tensors="pt"),
        prefix_allowed_tokens_fn=lambda row, _: [piece for piece in everything if not row or piece != soup],
    )
    aspects = [[one["aspect"] for one in tuples] for tuples in absa.tokenizer.decode_tuples(output, sentences)]
    assert aspects == [["soup", "waiter"], ["waiter"]]


def test_the_processors_work_under_the_stock_generate(taught):
    absa = pipeline("absa", model=taught(), dtype=torch.float32, device="cpu")
    inputs, config = absa.tokenizer(["Our bread wasn't special."], return_tensors="pt"), absa.model.config
    stock = T5ForConditionalGeneration(config)
    stock.lm_head.weight = torch.nn.Parameter(stock.lm_head.weight.clone())
    stock.load_state_dict(absa.model.state_dict())

    def best_path(threshold):
        processors = [
            ConstrainedPathLogitsProcessor(config, inputs["input_ids"], inputs["word_index"]),
            DiscriminativePruningLogitsProcessor(config, threshold),
        ]
        output = stock.eval().generate(inputs["input_ids"], logits_processor=processors, num_beams=3, max_new_tokens=30)
        return absa.tokenizer.decode(output[0], skip_special_tokens=True)

    assert best_path(0.5) == "bread | wasn't special | neutral true"
    assert best_path(1.0).endswith(" false")


@pytest.mark.parametrize("beams", [1, 5])
@pytest.mark.parametrize("flat", [False, True])
def test_the_beams_are_those_of_the_stock_t5(taught, beams, flat):
    absa = pipeline("absa", model=taught(), dtype=torch.float32, device="cpu")
    model, config = absa.model, absa.model.config
    config.flat_tokens = flat
    inputs = absa.tokenizer(["The kind soup was very slow", "Crisp bread", "Soup"], padding=True, return_tensors="pt")
    processors = [
        ConstrainedPathLogitsProcessor(config, inputs["input_ids"], inputs["word_index"]),
        DiscriminativePruningLogitsProcessor(config),
    ]
    options = {"num_beams": beams, "max_new_tokens": 32}
    stock_options = options | {"return_dict_in_generate": True, "output_scores": True, "logits_processor": processors}
    ranking = {"num_return_sequences": beams, "length_penalty": 0.0} if beams > 1 else {}
    source = {name: inputs[name] for name in ("input_ids", "attention_mask")}
    ours = model.generate(**inputs, **options)
    stock = GenerationMixin.generate(model, **source, **stock_options, **ranking)
    assert ours.sequences.tolist() == stock.sequences.tolist()
    if beams > 1:
        torch.testing.assert_close(ours.sequences_scores, stock.sequences_scores, atol=1e-3, rtol=0)


def test_an_adapter_learns_and_is_saved_apart_from_its_backbone(backbones, teach, tmp_path):
    shutil.copytree(backbones["seq2path"], tmp_path / "backbone")
    model, tokenizer = absa_hf.new_model("seq2path", str(tmp_path / "backbone"))
    folder = teach(model, tokenizer, lessons(), epochs=200)
    shutil.rmtree(tmp_path / "backbone")
    assert all(".lora_" in name for name in load_file(f"{folder}/model.safetensors"))
    found = pipeline("absa", model=folder)(texts(lessons()))
    assert [unscored(tuples) for tuples in found] == [unscored(row["tuples"]) for row in lessons()]


def test_an_unfrozen_weight_is_saved_with_the_adapter_each_time(untrained, tmp_path):
    model, _ = untrained(lora_rank=2)
    model.encoder.final_layer_norm.weight.requires_grad_().data.fill_(0.5)
    for folder in (tmp_path / "once", tmp_path / "twice"):
        model.save_pretrained(folder)
        assert "encoder.final_layer_norm.weight" in load_file(folder / "model.safetensors")
        model = AutoModel.from_pretrained(folder)


def test_flans_output_head_stays_its_own(untrained):
    model, _ = untrained()
    head = model.lm_head.weight.clone()
    model.tie_weights()
    model.resize_token_embeddings(len(head) + 8)
    assert torch.equal(model.lm_head.weight[: len(head)], head)


@pytest.mark.parametrize("rank", [0, 4])
def test_inference_follows_a_change_of_the_weights(untrained, rank):
    model, tokenizer = untrained(lora_rank=rank)
    inputs = tokenizer(["Good soup"], return_tensors="pt")

    def found(model):
        return tokenizer.decode_tuples(model.generate(**inputs, threshold=0.0, floor=5.0), ["Good soup"])

    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], 0.01, fused=True)
    model(**DataCollatorForAbsa(tokenizer)(lessons())).loss.backward()
    before = found(model)
    optimizer.step()
    assert found(model) != before
    assert_same(found(model), found(copy.deepcopy(model)))


def test_float16_is_refused(taught):
    with pytest.raises(absa_hf.AbsaError, match="float16"):
        AutoModel.from_pretrained(taught(), dtype=torch.float16)
