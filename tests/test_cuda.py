"""A GPU gives what a CPU gives. These tests are collected only where there is one."""

import copy

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, TrainingArguments, pipeline

import absa_hf
from absa_hf.hardware import fast_dtype
from tests.support import assert_same, assert_valid, lessons, texts, unscored

ROWS = lessons()
KINDS = {
    "seq2path": ("seq2path", {}),
    "adapter": ("seq2path", {"lora_rank": 8}),
    "syntax": ("seq2path", {"syntax": True}),
    "flat": ("seq2path", {"flat_tokens": True, "empty_path": False}),
    "syngen": ("syngen", {}),
}


@pytest.fixture(scope="module", params=KINDS)
def of_each_kind(taught, request):
    architecture, fields = KINDS[request.param]
    return taught(architecture, **fields)


@pytest.mark.parametrize("beams", [None, 4])
def test_the_pipeline_takes_the_gpu_and_finds_the_same_tuples(of_each_kind, beams):
    def found(device_type, **options):
        absa = pipeline("absa", model=of_each_kind, num_beams=beams, **options)
        assert {weight.device.type for weight in absa.model.parameters()} == {device_type}
        return absa(texts(ROWS[:3]))

    expected = found("cpu", device="cpu", dtype=torch.float32)
    assert any(expected)
    assert_same(found("cuda", dtype=torch.float32), expected)
    assert_same(found("cuda", dtype=torch.float32, device_map="auto"), expected)
    assert list(map(unscored, found("cuda"))) == list(map(unscored, expected))


@pytest.mark.parametrize(("architecture", "fields"), KINDS.values(), ids=KINDS)
def test_the_loss_and_its_gradient_are_the_same(untrained, architecture, fields):
    model, tokenizer = untrained(architecture, **fields)
    batch = absa_hf.DataCollatorForAbsa(tokenizer)(ROWS)

    def step(device):
        moved = copy.deepcopy(model).to(device)
        loss = moved(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        return loss, [weight.grad for weight in moved.parameters()]

    torch.testing.assert_close(step("cuda"), step("cpu"), check_device=False, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("precision", [{}, {"bf16": True}, {"fp16": True}], ids=["float32", "bfloat16", "float16"])
def test_a_model_taught_on_the_gpu_knows_its_lessons_on_a_cpu(untrained, architecture, precision, tmp_path):
    model, tokenizer = untrained(architecture)
    options = TrainingArguments(tmp_path, num_train_epochs=150, learning_rate=5e-3, save_strategy="no", **precision)
    trainer = absa_hf.AbsaTrainer(model, options, None, ROWS, None, tokenizer, mining_points=(0.3, 0.45, 0.6))
    trainer.train()
    trainer.save_model()
    assert model.device.type == "cuda" and trainer.evaluate(ROWS)["eval_f1"] == 100
    found = pipeline("absa", model=str(tmp_path), device="cpu")(texts(ROWS))
    assert list(map(unscored, found)) == [unscored(row["tuples"]) for row in ROWS]


@pytest.mark.parametrize(
    ("architecture", "options"),
    [("seq2path", {}), ("seq2path", {"recipe": "paper"}), ("seq2path", {"settings": {"syntax": True}}), ("syngen", {})],
    ids=["default", "paper", "syntax", "syngen"],
)
def test_each_recipe_trains_on_the_gpu(backbones, parser, architecture, options, tmp_path):
    data = {"train": ROWS, "validation": ROWS * 10}
    trained = absa_hf.train(data, tmp_path, architecture, backbone=backbones[architecture], epochs=4, **options)
    assert trained.device.type == "cuda"
    for row in ROWS:
        assert_valid(row["text"], trained(row["text"], threshold=0.0))
    model, batch = AutoModel.from_pretrained(tmp_path), absa_hf.DataCollatorForAbsa(trained.tokenizer)(ROWS)
    on_gpu = trained.model(**{name: tensor.cuda() for name, tensor in batch.items()}).loss
    assert model(**batch).loss.item() == pytest.approx(on_gpu.item(), rel=0.02)


def test_a_training_resumes_on_the_gpu(checkpoint, tmp_path):
    def train(resume):
        model, tokenizer = AutoModel.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint)
        options = TrainingArguments(tmp_path, num_train_epochs=6, save_strategy="epoch")
        absa_hf.AbsaTrainer(model, options, None, ROWS, ROWS, tokenizer, average_from=0.3).train(resume)
        return model.state_dict()

    unbroken = train(None)
    torch.testing.assert_close(train(str(tmp_path / "checkpoint-4")), unbroken, atol=2e-4, rtol=0)


def test_data_parallel_is_refused_with_a_remedy(checkpoint):
    model = torch.nn.DataParallel(AutoModel.from_pretrained(checkpoint).cuda(), device_ids=[0, 0])
    with pytest.raises(absa_hf.AbsaError, match="torchrun"):
        model(**absa_hf.DataCollatorForAbsa(AutoTokenizer.from_pretrained(checkpoint))(ROWS))


def test_a_model_loads_in_a_format_that_the_cpu_has(taught):
    model = AutoModel.from_pretrained(taught("seq2path", lora_rank=8))
    assert model.dtype in (torch.float32, fast_dtype(model.device))
