import math
import sys

import pytest
import torch
from transformers import AutoModel, pipeline

import absa_hf
from absa_hf import DataCollatorForAbsa, SyntacticChannel
from absa_hf.modeling.syntax import GraphAttention
from absa_hf.schema import POS_TAGS
from tests.support import lessons, texts, unscored


def test_graph_attention_follows_equations_5_to_7():
    layer = GraphAttention(2)
    layer.weight.data = torch.tensor([[1.0, 1.0], [0.0, 2.0]])
    layer.attention.data = torch.tensor([[1.0, 0.0], [0.0, -1.0]])
    nodes = torch.tensor([[[1.0, 0.0], [0.0, 1.0], [3.0, -1.0]]])
    chain = torch.tensor([[[1, 1, 0], [1, 1, 1], [0, 1, 1]]]).bool()
    # hW is (1, 1), (0, 2) and (3, 1), so e_ij = LeakyReLU((hW)_i[0] - (hW)_j[1]).
    projected = torch.tensor([[1.0, 1.0], [0.0, 2.0], [3.0, 1.0]])
    e = torch.tensor([[0.0, -0.2, -math.inf], [-0.2, -0.4, -0.2], [-math.inf, 1.0, 2.0]])
    torch.testing.assert_close(layer(nodes, chain)[0], e.exp() / e.exp().sum(1, keepdim=True) @ projected)


# <s>, a word of two pieces, two words of one, </s>. The tree is the chain 1 - 2 - 3.
WORD_INDEX = torch.tensor([[0, 1, 1, 2, 3, 0]])
POS_IDS = torch.tensor([[0, 0, 0, 1, 2, 0]])
HEAD_INDEX = torch.tensor([[0, 2, 2, 2, 2, 0]])
SEMANTIC = torch.tensor([9.0, 0.0, math.log(3), 0.0, 0.0, 9.0])[None, :, None]


@pytest.mark.parametrize(
    ("graph", "gate", "added"),
    [
        # With even attention, the first layer turns 0, 6, 12 into 3, 6, 9 and the second into 4.5, 6, 7.5.
        (True, True, [0, 4.5 * 0.5, 4.5 * 0.75, 6 * 0.5, 7.5 * 0.5, 0]),
        (True, False, [0, 4.5, 4.5, 6, 7.5, 0]),
        (False, True, [0, 0, 0, 6 * 0.5, 12 * 0.5, 0]),
        (False, False, [0, 0, 0, 6, 12, 0]),
    ],
)
def test_the_gate_follows_equation_8_in_each_ablation(graph, gate, added):
    channel = SyntacticChannel(1, graph, gate)
    channel.pos_embeddings.data[:3, 0] = torch.tensor([0.0, 6.0, 12.0])
    for layer in channel.graph:
        layer.weight.data.fill_(1)
        layer.attention.data.zero_()
    if gate:
        channel.gate_weight.data.fill_(1)
    fused = channel(SEMANTIC, WORD_INDEX, POS_IDS, HEAD_INDEX)
    torch.testing.assert_close((fused - SEMANTIC).flatten(), torch.tensor(added, dtype=torch.float))


def test_the_tokenizer_gives_one_tree_over_the_words(untrained):
    _, tokenizer = untrained("syngen")
    inputs = tokenizer("The soup was cold. We left.")
    by_word = dict(zip(inputs["word_index"], zip(inputs["pos_ids"], inputs["head_index"], strict=True), strict=True))
    assert [(POS_TAGS[by_word[word][0]], by_word[word][1]) for word in (1, 2, 4)] == [
        ("DET", 2),
        ("NOUN", 3),
        ("ADJ", 3),
    ]
    assert sum(word == head for word, (_, head) in by_word.items() if word) == 1


@pytest.mark.parametrize("changed", ["pos_ids", "head_index"])
def test_a_different_parse_changes_the_output(untrained, architecture, changed):
    model, tokenizer = untrained(architecture, syntax=True)
    batch = DataCollatorForAbsa(tokenizer)(lessons())
    other = dict(batch) | {changed: (batch["word_index"] > 0).long()}
    assert abs(model(**batch).loss - model(**other).loss) > 1e-5


def test_a_channel_loaded_without_weights_is_initialised(untrained, architecture):
    channel = untrained(architecture, syntax=True)[0].syntax
    assert channel.pos_embeddings.std().item() == pytest.approx(0.1, rel=0.2)
    assert not channel.gate_weight.any() and not channel.gate_bias.any()
    assert all(0.05 < layer.weight.std() < 0.3 and layer.attention.abs().max() < 1 for layer in channel.graph)


@pytest.mark.parametrize("rank", [0, 16])
def test_one_field_plugs_the_channel_into_seq2path(untrained, teach, rank):
    model, tokenizer = untrained(syntax=True, lora_rank=rank)
    start = model.syntax.pos_embeddings.clone()
    folder = teach(model, tokenizer, lessons(), epochs=200)
    loaded = AutoModel.from_pretrained(folder)
    assert torch.equal(loaded.syntax.pos_embeddings, model.syntax.pos_embeddings)
    assert not torch.equal(loaded.syntax.pos_embeddings, start)
    for beams in (None, 4):
        found = pipeline("absa", model=folder)(texts(lessons()), num_beams=beams)
        assert [unscored(tuples) for tuples in found] == [unscored(row["tuples"]) for row in lessons()]


def test_training_says_how_to_get_a_missing_parser(backbones, monkeypatch):
    monkeypatch.setattr("spacy.util.is_package", lambda name: False)
    monkeypatch.setitem(sys.modules, "en_core_web_sm", None)
    with pytest.raises(absa_hf.AbsaError, match="python -m spacy download en_core_web_sm"):
        absa_hf.new_model("syngen", backbones["syngen"])
