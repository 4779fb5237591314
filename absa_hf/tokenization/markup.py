"""A review as a person would read it, with a way back to the offsets of the raw string."""

import html
import re

# spaCy's time is quadratic in the length of an unbroken run of characters.
LONGEST_RUN = 100

_ATTRIBUTES = r"(?:\s[^<>=]{1,40}=[^<>]{0,2000})?\s?/?>"
_NOISE = re.compile(
    rf"(?P<line></?(?:br|hr|p|pre|div|blockquote|section|li|ul|ol|table|tbody|thead|tr|td|th|h[1-6]|html|body){_ATTRIBUTES})"
    rf"|(?P<space></?(?:a|b|i|u|s|em|strong|small|big|sub|sup|code|mark|span|font|center|img){_ATTRIBUTES}"
    r"|https?://[^\s<>]+"
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff])"
    r"|(?P<soft_hyphen>\xad|&shy;)"
    r"|(?P<entity>&(?:[a-z]{2,8}|#\d{2,6}|#x[0-9a-f]{2,5});)",
    re.IGNORECASE,
)
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{LONGEST_RUN + 1},}}")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def readable(text: str) -> tuple[str, list[int]]:
    """The text without tags, entities, links and invisible characters, and the raw offset of each position in it."""
    edits = [(match.start(), match.end(), _reading(match)) for match in _NOISE.finditer(text)]
    text, offsets = _edited(text, list(range(len(text) + 1)), edits)
    cuts = [cut for run in _LONG_RUN.finditer(text) for cut in range(run.start() + LONGEST_RUN, run.end(), LONGEST_RUN)]
    text, offsets = _edited(text, offsets, [(cut, cut, " ") for cut in cuts])
    return text.translate(_STRAIGHT_QUOTES), offsets


def _reading(noise: re.Match[str]) -> str:
    if noise["soft_hyphen"]:
        return ""
    if noise["entity"]:
        return html.unescape(noise[0]) or " "
    return "\n\n" if noise["line"] else " "


def _edited(text: str, offsets: list[int], edits: list[tuple[int, int, str]]) -> tuple[str, list[int]]:
    parts: list[str] = []
    moved: list[int] = []
    done = 0
    for start, end, replacement in edits:
        if replacement != text[start:end]:
            parts += text[done:start], replacement
            moved += offsets[done:start] + [offsets[start]] * len(replacement)
            done = end
    return "".join(parts) + text[done:], moved + offsets[done:]
