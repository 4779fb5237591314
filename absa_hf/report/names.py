"""Which spellings of a term count as one."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

from ..dataset_scripts.text import well_formed

OVERALL = "(product overall)"
_LEADING_DETERMINERS = re.compile(r"^(?:(?:the|an?|this|these|that|those|my|our|its|their|his|her|your) )+")
_LEADING_INTENSIFIERS = re.compile(r"^(?:(?:i|we|very|really|so|super|extremely|absolutely|just|quite) )+")
_THE_PRODUCT = {"", "it", "this", "that", "they", "them", "these", "those", "one", "thing", "item", "product"}


def aspect_names(terms: Iterable[str | None]) -> dict[str | None, str]:
    """For each term, the commonest spelling among those that differ only in case, number, determiner or hyphens."""
    counts = Counter(terms)
    spellings = {term: _LEADING_DETERMINERS.sub("", _bare(term or "")) for term in counts}
    keys = {spelling: re.sub(r"[ -]", "", spelling) for spelling in spellings.values()}
    known = {*keys.values(), *_THE_PRODUCT}
    for spelling in keys:
        # A singular that nobody wrote is more likely a mistake, as `glas` is for `glass`.
        singulars = (re.sub(r"[ -]", "", one) for one in _singulars(spelling))
        keys[spelling] = next((one for one in singulars if one in known), keys[spelling])
    uses: Counter[str] = Counter()
    for term, count in counts.items():
        uses[spellings[term]] += count
    names = dict.fromkeys(_THE_PRODUCT, OVERALL)
    for spelling, _ in uses.most_common():
        names.setdefault(keys[spelling], spelling)
    return {term: names[keys[spelling]] for term, spelling in spellings.items()}


def opinion_name(term: str) -> str:
    return re.sub(r"^n't\b", "not", _LEADING_INTENSIFIERS.sub("", _bare(term)))


def tidy(text: str) -> str:
    """One spelling for texts that look the same."""
    return " ".join(normalize("NFKC", well_formed(text)).split())


def _bare(term: str) -> str:
    return tidy(term).lower().replace("’", "'").strip(" .,;:!?\"'*")


def _singulars(phrase: str) -> list[str]:
    """What the singular may be. The dictionary knows `knives`, but would make `hoodies` into `hoody`."""
    from inflect import engine  # Slow to import.

    if not (last := re.search(r"[a-z0-9]{3,}$", phrase)):
        return []
    singulars = (engine().singular_noun(last[0]), re.sub(r"(?<!s)s$", "", last[0]))
    return [phrase[: last.start()] + singular for singular in singulars if singular and singular != last[0]]
