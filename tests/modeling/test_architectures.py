"""What holds for every architecture."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, LogitsProcessor, pipeline

import absa_hf
from absa_hf.registry import ARCHITECTURES
from tests.support import assert_same, assert_valid, lessons, python, texts, unscored

SENTENCES = texts(lessons())


@pytest.mark.parametrize(
    ("architecture", "task"),
    [("seq2path", task) for task in ("aste", "aope", "uabsa", "tasd", "acos")]
    + [("syngen", task) for task in ("aste", "aope", "uabsa")],
)
def test_a_tiny_model_learns_each_task(taught, architecture, task):
    rows = lessons(task, implicit=architecture == "seq2path")
    for row, found in zip(rows, pipeline("absa", model=taught(architecture, task))(texts(rows)), strict=True):
        assert_valid(row["text"], found, task)
        assert unscored(found) == unscored(row["tuples"])


def test_the_auto_classes(checkpoint, architecture):
    model_class, tokenizer_class = ARCHITECTURES[architecture]
    config = AutoConfig.from_pretrained(checkpoint)
    assert (type(config), config.model_type, config.format_version) == (model_class.config_class, architecture, 3)
    assert type(AutoModel.from_pretrained(checkpoint)) is model_class
    assert type(AutoModelForSeq2SeqLM.from_pretrained(checkpoint)) is model_class
    assert type(AutoTokenizer.from_pretrained(checkpoint)) is tokenizer_class
    assert model_class.from_pretrained(checkpoint, threshold=0.9).config.threshold == 0.9


def test_a_tokenizer_keeps_the_ids_of_its_backbone(absa, backbones, architecture):
    stock = AutoTokenizer.from_pretrained(backbones[architecture])
    assert absa.tokenizer("Fresh crème brûlée")["input_ids"] == stock(" Fresh crème brûlée")["input_ids"]


def test_saving_again_changes_nothing(absa, tmp_path):
    absa.save_pretrained(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} <= {".json", ".safetensors", ".msgpack", ".md", ".py"}
    assert "custom_pipelines" not in (tmp_path / "config.json").read_text()
    assert pipeline("absa", model=str(tmp_path), dtype=torch.float32)(SENTENCES) == absa(SENTENCES)


def test_loading_needs_neither_pickle_nor_the_installed_parser(checkpoint, absa):
    code = """
import json, sys
sys.modules["en_core_web_sm"] = None
import absa_hf, spacy, torch
from transformers import pipeline
def refuse(*args, **kwargs):
    raise RuntimeError("not allowed")
spacy.load = torch.load = refuse
sys.addaudithook(lambda event, args: event == "pickle.find_class" and refuse())
print(json.dumps(pipeline("absa", model=sys.argv[1], dtype="float32")(sys.argv[2:])))
"""
    assert_same(json.loads(python(code, checkpoint, *SENTENCES)), absa(SENTENCES))


def test_pickled_weights_are_refused(absa, checkpoint, tmp_path):
    shutil.copytree(checkpoint, tmp_path, ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True)
    torch.save(absa.model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(OSError, match="safetensors"):
        AutoModel.from_pretrained(tmp_path)


def test_a_later_format_is_refused(checkpoint, tmp_path):
    config = json.loads((Path(checkpoint) / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 4}))
    with pytest.raises(ValueError, match="Upgrade absa-hf"):
        AutoConfig.from_pretrained(tmp_path)


@pytest.mark.parametrize("options", [{}, {"num_beams": 6}, {"max_new_tokens": 40}])
def test_generate_gives_the_pipelines_tuples(absa, options):
    sentences = [*SENTENCES, "", "!!!"]
    output = absa.model.generate(**absa.tokenizer(sentences, padding=True, return_tensors="pt"), **options)
    assert_same(absa.tokenizer.decode_tuples(output, sentences), absa(sentences))
    assert len(output.sequences) == len(output.sequences_scores)
    if "num_beams" in options:
        assert len(output.sequences) == 6 * len(sentences)


@pytest.mark.parametrize("options", [{}, {"num_beams": 4}])
def test_generate_applies_a_callers_processor(absa, architecture, options):
    negative = absa.tokenizer.pieces(["negative"])[0][0] if architecture == "seq2path" else 3

    class NeverNegative(LogitsProcessor):
        def __call__(self, input_ids, scores):
            return scores.index_fill(1, torch.tensor([negative]), -torch.inf)

    def sentiments(**extra):
        inputs = absa.tokenizer(SENTENCES, padding=True, return_tensors="pt")
        found = absa.tokenizer.decode_tuples(absa.model.generate(**inputs, **options, **extra), SENTENCES)
        return {one["sentiment"] for tuples in found for one in tuples}

    assert "negative" in sentiments()
    assert sentiments(logits_processor=[NeverNegative()]) == {"positive", "neutral"}


def test_generate_wants_all_the_inputs(absa):
    with pytest.raises(absa_hf.AbsaError, match="tokenizer"):
        absa.model.generate(absa.tokenizer("Good soup", return_tensors="pt")["input_ids"])


@pytest.mark.parametrize(
    ("architecture", "task"), [("seq2path", "aope"), ("seq2path", "acos"), ("syngen", "aste"), ("syngen", "uabsa")]
)
@pytest.mark.parametrize("beams", [None, 3])
def test_even_a_random_model_gives_valid_tuples(untrained, architecture, task, beams):
    model, tokenizer = untrained(architecture, task)
    sentences = ["a | NULL </s> true", "😍 false 😡 x", "So"]
    inputs = tokenizer(sentences, padding=True, return_tensors="pt")
    found = tokenizer.decode_tuples(model.generate(**inputs, num_beams=beams, threshold=0.0), sentences)
    assert any(found)
    for sentence, tuples in zip(sentences, found, strict=True):
        assert_valid(sentence, tuples, task)


def test_a_backbone_of_another_kind_and_a_misspelt_field_are_refused(backbones):
    with pytest.raises(absa_hf.AbsaError, match="needs a T5 backbone"):
        absa_hf.new_model("seq2path", backbones["syngen"])
    with pytest.raises(absa_hf.AbsaError, match="no field 'lora_rnak'"):
        absa_hf.new_model("seq2path", backbones["t5"], lora_rnak=4)


def test_loading_asks_for_no_kernels_from_the_hub(checkpoint):
    assert not AutoModel.from_pretrained(checkpoint).use_kernels
    assert AutoModel.from_pretrained(checkpoint, use_kernels=True).use_kernels
