import platform
from pathlib import Path

import pytest
import torch
from builtin_score import expectations_met
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import absa_hf
from tests.support import HARD_INPUTS, assert_same, assert_valid, lessons, python, texts

REVIEW = "The rolls were big, but the sashimi wasn't fresh."


@pytest.fixture(scope="module")
def builtin():
    return pipeline("absa", device="cpu")


def test_it_reads_a_review(builtin):
    found = [(one["aspect"], one["aspect_start"], one["sentiment"]) for one in builtin(REVIEW)]
    assert found == [("rolls", 4, "positive"), ("sashimi", 28, "negative")]


def test_generate_agrees_with_the_pipeline(builtin):
    tokenizer = AutoTokenizer.from_pretrained(absa_hf.BUILTIN_MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(absa_hf.BUILTIN_MODEL)
    for beams in (None, 6):
        output = model.generate(**tokenizer([REVIEW], padding=True, return_tensors="pt"), num_beams=beams)
        assert_same(tokenizer.decode_tuples(output, [REVIEW]), [builtin(REVIEW)], tolerance=0.03)


def test_the_default_number_format_stays_close_to_float32(builtin):
    reviews = [REVIEW, *texts(lessons()[:2])]
    exact = pipeline("absa", dtype=torch.float32, device="cpu")
    assert_same(builtin(reviews), exact(reviews), tolerance=0.08)
    assert_same(exact(reviews), [exact(review) for review in reviews])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="imitates an older x86 CPU")
def test_a_cpu_without_avx512_computes_in_int8_and_float32_without_overflow():
    code = """
import absa_hf, torch, transformers
from absa_hf.modeling.projections import projector_for
absa = transformers.pipeline("absa", device="cpu")
with torch.no_grad():
    project, layer = projector_for(absa.model), torch.nn.Linear(256, 16, bias=False)
    layer.weight.fill_(1)
    (sums,) = project(torch.ones(8, 256), layer)
print(absa("Great soup.")[0]["aspect"], absa.compute_dtype, project.int8, (sums - 256).abs().max().item() < 2)
"""
    env = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    assert python(code, env=env) == "soup torch.float32 True True\n"


def test_the_hard_inputs_keep_their_offsets(builtin):
    for case, found in zip(HARD_INPUTS, builtin([case["text"] for case in HARD_INPUTS]), strict=True):
        assert_valid(case["text"], found)
        assert not found or case["kind"] != "no words"


def test_it_meets_most_expectations_of_the_hard_inputs(builtin):
    cases = [case for case in HARD_INPUTS if "expect" in case]
    found = builtin([case["text"] for case in cases])
    met = [one for pair in zip(cases, found, strict=True) for one in expectations_met(*pair)]
    assert sum(met) >= 0.9 * len(met)


def test_it_ships_and_saves_as_a_small_adapter(builtin, tmp_path):
    shipped = Path(absa_hf.BUILTIN_MODEL) / "model.safetensors"
    assert shipped.stat().st_size <= 15_000_000
    builtin(REVIEW)
    builtin.save_pretrained(tmp_path)
    saved, original = load_file(tmp_path / "model.safetensors"), load_file(shipped)
    assert saved.keys() == original.keys()
    assert all(saved[name].equal(weight.float()) for name, weight in original.items())
