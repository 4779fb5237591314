"""SynGen's Table 2: does a model's encoder attend more from an aspect to its opinion than a baseline's does?

    python examples/attention_study.py runs/syngen-14res-v1 runs/span-bart --data 14res-v1 --picture attention.png

Attention is that of the last encoder layer, averaged over heads, between words. For each gold pair:

    value       the weight from the aspect to the opinion; reported is the mean gain over the baseline
    rank        the opinion's place among the words that the aspect attends to; reported is the mean of the places won
    proportion  the gain in value as a share of the baseline's mean value
"""

import argparse
import json
from statistics import fmean

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Arc
from transformers import AutoModel, AutoTokenizer

import absa_hf
from absa_hf.schema import Span
from absa_hf.tokenization.examples import Example, LabelReport, make_examples
from absa_hf.tokenization.parser import Parser
from absa_hf.tokenization.sentences import Sentence


class Reader:
    """One checkpoint's attention."""

    def __init__(self, checkpoint: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(checkpoint)
        model = AutoModel.from_pretrained(checkpoint, attn_implementation="eager", dtype=torch.float32)
        self.encoder = model.get_encoder()

    @torch.no_grad()
    def attention(self, sentence: Sentence) -> torch.Tensor:
        """(words, words): from the mean of one word's pieces to the sum of another's."""
        inputs = self.tokenizer(sentence, return_tensors="pt")
        pieces = self.encoder(inputs["input_ids"], output_attentions=True).attentions[-1][0].mean(0)
        membership = torch.nn.functional.one_hot(inputs["word_index"][0]).T[1:].float()
        return membership / membership.sum(1, keepdim=True) @ pieces @ membership.T


def value_and_rank(attention: torch.Tensor, aspect: Span, opinion: Span) -> tuple[float, float]:
    weights = attention[aspect.start : aspect.end].mean(0)
    ranks = weights.argsort(descending=True).argsort().float()
    return float(weights[opinion.start : opinion.end].mean()), float(ranks[opinion.start : opinion.end].mean())


def study(model: Reader, baseline: Reader, examples: list[Example]) -> dict[str, float]:
    def measure(reader: Reader) -> list[float]:
        measured = []
        for example in examples:
            attention = reader.attention(example.sentence)
            measured += [value_and_rank(attention, *gold.spans) for gold in example.gold if len(gold.spans) == 2]
        return [fmean(column) for column in zip(*measured, strict=True)]

    (value, rank), (base_value, base_rank) = measure(model), measure(baseline)
    return {"value": value - base_value, "rank": base_rank - rank, "proportion": (value - base_value) / base_value}


def draw(model: Reader, baseline: Reader, sentence: Sentence, path: str) -> None:
    words = [word.form.replace("$", r"\$") for word in sentence.words]
    figure = Figure(figsize=(13, 1.6 + 0.3 * len(words)), layout="constrained")
    tree, *maps = figure.subplots(1, 3, sharey=True, width_ratios=[2, 3, 3])
    attentions = {"Model": model.attention(sentence), "Baseline": baseline.attention(sentence)}
    highest = max(float(attention.max()) for attention in attentions.values())
    for axes, (title, attention) in zip(maps, attentions.items(), strict=True):
        image = axes.imshow(attention.numpy(), cmap="Blues", vmin=0, vmax=highest, aspect="auto")
        axes.set_xticks(range(len(words)), words, rotation=60, ha="right")
        axes.set_title(f"{title}: attention from row to column")
    figure.colorbar(image, ax=maps)
    parser = model.tokenizer.parser or baseline.tokenizer.parser or Parser.installed()
    draw_tree(tree, words, parser([sentence])[0].heads)
    figure.savefig(path, dpi=110)


def draw_tree(axes: Axes, words: list[str], heads: list[int]) -> None:
    lengths = [abs(head - 1 - word) for word, head in enumerate(heads)]
    for word, (head, length) in enumerate(zip(heads, lengths, strict=True)):
        if length:
            axes.add_patch(Arc((0, (word + head - 1) / 2), 2 * length, length, theta1=90, theta2=270, color="tab:blue"))
        axes.plot(0, word, ">" if length else "o", color="tab:blue", clip_on=False)
    axes.set(xlim=(-max(lengths) - 0.5, 0), xticks=[], title="Dependency tree (● root)")
    axes.set_yticks(range(len(words)), words)
    axes.tick_params(left=False, labelleft=False, labelright=True, pad=10)
    axes.spines[:].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("baseline")
    parser.add_argument("--data", default="14res-v1", help="a benchmark, whose test split is used, or a labelled file")
    parser.add_argument("--picture", help="a file for the picture of one sentence")
    parser.add_argument("--sentence", default="Food is always fresh and hot ready to eat!")
    arguments = parser.parse_args()

    model, baseline = Reader(arguments.model), Reader(arguments.baseline)
    splits = absa_hf.load_data(arguments.data, "aope")
    pairs = absa_hf.SynGenTokenizer(tokenizer_object=model.tokenizer.backend_tokenizer, task="aope")
    rows = splits.get("test") or splits["train"]
    examples = [example for row in rows for example in make_examples(row, pairs, LabelReport())]
    print(json.dumps(study(model, baseline, examples)))
    if arguments.picture:
        draw(model, baseline, Sentence.whole(arguments.sentence), arguments.picture)


if __name__ == "__main__":
    main()
