"""What is said of each aspect, as a table."""

from collections import defaultdict

import pandas

from ..schema import SENTIMENTS
from .mentions import Source, read_predictions

_WORDS = 5


def summarize(predictions: Source, by: str | None = None) -> pandas.DataFrame:
    """A row for each aspect, the most mentioned first. This is the table behind `absa report`.

    Its columns are `aspect`, `reviews`, `mentions` (tuples), the mentions that are `positive`, `negative` and
    `neutral`, and the commonest opinion words of its `praise` and its `complaints`.

    Args:
        predictions: the pipeline's result for a list of reviews; the JSONL file of `absa predict`; or a DataFrame or
            list of rows with a column `tuples`.
        by: a column of the rows. Each of its values, or for dates each month, then has rows of its own.
    """
    read = read_predictions(predictions, by)
    if read.by is None:
        return tally(read.mentions, ["aspect"])
    table = tally(read.mentions, ["group", "aspect"]).sort_values("group", kind="stable", ignore_index=True)
    name = f"input_{read.by}" if read.by in table.columns[1:] else read.by
    return table.rename(columns={"group": name})


def tally(mentions: pandas.DataFrame, keys: list[str]) -> pandas.DataFrame:
    """The counts and opinion words for each combination of the keys, the most mentioned first."""
    marked = mentions.assign(**{sentiment: mentions["sentiment"] == sentiment for sentiment in SENTIMENTS})
    table = marked.groupby(keys, observed=True, as_index=False).agg(
        reviews=("review", "nunique"), mentions=("review", "size"), **{name: (name, "sum") for name in SENTIMENTS}
    )
    words = defaultdict(list)
    counts = mentions[mentions["opinion"] != ""].groupby([*keys, "sentiment", "opinion"], observed=True).size()
    for *key, opinion in counts.sort_values(ascending=False, kind="stable").index:
        words[*key].append(opinion)
    for column, sentiment in (("praise", "positive"), ("complaints", "negative")):
        table[column] = [words[*key, sentiment][:_WORDS] for key in table[keys].itertuples(index=False)]
    return table.sort_values("mentions", ascending=False, kind="stable", ignore_index=True)
