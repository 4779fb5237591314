import importlib.util
import os
from functools import cache
from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import HealthCheck, settings

import absa_hf
from absa_hf.tasks import TASKS
from tests.hub.server import loopback_hub
from tests.support import CATEGORIES, lessons

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
collect_ignore = [] if torch.cuda.is_available() else ["test_cuda.py"]

if Path(os.environ.get("ABSA_HF_DATA") or "nowhere").is_dir():  # Some tests change the working folder.
    os.environ["ABSA_HF_DATA"] = str(Path(os.environ["ABSA_HF_DATA"]).resolve())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ABSA_HF_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"This run allows no skips: {report.longrepr}"
    return report


def require_parser():
    if importlib.util.find_spec("en_core_web_sm") is None:
        pytest.skip("needs en_core_web_sm")


@pytest.fixture
def parser():
    require_parser()


@pytest.fixture(scope="session")
def data_folder():
    if not Path(os.environ.get("ABSA_HF_DATA") or "nowhere").is_dir():
        pytest.skip("needs ABSA_HF_DATA to name a folder of benchmark files")
    return Path(os.environ["ABSA_HF_DATA"]).resolve()


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """Tiny random T5, Flan-T5 and BART checkpoints, with the real vocabularies."""
    torch.manual_seed(0)
    t5 = {"d_model": 48, "d_kv": 12, "d_ff": 96, "num_layers": 2, "num_heads": 4, "dropout_rate": 0.0}
    t5["decoder_start_token_id"] = 0
    flan = transformers.T5ForConditionalGeneration(
        transformers.T5Config(**t5, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    )
    flan.lm_head.weight = torch.nn.Parameter(torch.randn_like(flan.lm_head.weight) * 0.2)
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 96}
    bart = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    models = {
        "t5": (transformers.T5ForConditionalGeneration(transformers.T5Config(**t5)), "google-t5/t5-small"),
        "seq2path": (flan, "google-t5/t5-small"),
        "syngen": (
            transformers.BartModel(transformers.BartConfig(d_model=48, dropout=0.0, init_std=0.15, **bart)),
            "FacebookAI/roberta-base",
        ),
    }
    folders = {}
    for name, (model, vocabulary) in models.items():
        folders[name] = str(tmp_path_factory.mktemp(f"{name}-backbone"))
        model.save_pretrained(folders[name])
        transformers.AutoTokenizer.from_pretrained(vocabulary).save_pretrained(folders[name])
    Path(folders["syngen"], "tokenizer_config.json").unlink()  # As on the Hub, where bart-base has none.
    return folders


@pytest.fixture(scope="session")
def untrained(backbones):
    """Makes a tiny model in float32, and its tokenizer."""

    def make(architecture="seq2path", task="aste", **fields):
        if fields.get("syntax", architecture == "syngen"):
            require_parser()
        fields = ({"lora_rank": 0} if architecture == "seq2path" else {"pointer_dropout": 0.0}) | fields
        categories = CATEGORIES if "category" in TASKS[task].elements else []
        transformers.set_seed(0)
        model, tokenizer = absa_hf.new_model(architecture, backbones[architecture], task, categories, **fields)
        return model.float(), tokenizer

    return make


@pytest.fixture(scope="session")
def teach(tmp_path_factory):
    """Trains a model until it knows some rows by heart, and returns the folder that it is saved in."""

    def train(model, tokenizer, rows, epochs=150):
        folder = tmp_path_factory.mktemp("taught")
        arguments = transformers.TrainingArguments(
            folder, num_train_epochs=epochs, learning_rate=5e-3, save_strategy="no", use_cpu=True, disable_tqdm=True
        )
        trainer = absa_hf.AbsaTrainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer, mining_points=(0.3, 0.45, 0.6)
        )
        trainer.train()
        trainer.save_model()
        return str(folder)

    return train


@pytest.fixture(scope="session")
def taught(untrained, teach):
    """The folder of a tiny model that knows `lessons` by heart."""

    @cache
    def train(architecture, task, fields):
        model, tokenizer = untrained(architecture, task, **dict(fields))
        return teach(model, tokenizer, lessons(task, implicit=tokenizer.allows_implicit_terms))

    return lambda architecture="seq2path", task="aste", **fields: train(architecture, task, tuple(fields.items()))


@pytest.fixture(scope="session", params=["seq2path", "syngen"])
def architecture(request):
    return request.param


@pytest.fixture(scope="session")
def checkpoint(taught, architecture):
    return taught(architecture)


@pytest.fixture(scope="session")
def absa(checkpoint):
    return transformers.pipeline("absa", model=checkpoint, dtype=torch.float32, device="cpu")


@pytest.fixture
def hub(tmp_path):
    with loopback_hub(tmp_path / "hub-home") as server:
        yield server
