"""From bytes to lines of text, as they arrive."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bs4 import UnicodeDammit

from ..errors import AbsaError

# Enough text at a time that Windows-1252 does not pass for UTF-8 by chance.
_BLOCK_BYTES = 2**20
# UTF-8's accented letters, curly quotes and emoji, which Windows-1252 would turn into the likes of â€™.
_SIGNS_OF_UTF8 = re.compile(rb"\xc3[\xa0-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f[\x80-\xbf]{2}")


def file_lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        yield from stream_lines(file, str(path), _BLOCK_BYTES)


def stream_lines(stream: BinaryIO, name: str, block_bytes: int = 1) -> Iterator[str]:
    """Lines with their ends. By default, each is given as soon as it is there."""
    block = b"".join(stream.readlines(block_bytes))
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        block += stream.read()  # Its bytes cannot be cut at a line feed.
    elif block[:16].count(0) > 1:
        raise _not_text(name)
    while block:
        yield from io.StringIO(decode(block, name), newline="")
        block = b"".join(stream.readlines(block_bytes))


def decode(data: bytes, name: str) -> str:
    """By its byte-order mark, or else as UTF-8 if it is valid as that. Guessing by looks garbles rare characters."""
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    if decoded.contains_replacement_characters or not (decoded.original_encoding or "").startswith(("utf", "cp1252")):
        raise _not_text(name)
    if decoded.original_encoding == "cp1252" and _SIGNS_OF_UTF8.search(data):
        before, _, after = data.decode(errors="replace").partition("\ufffd")
        raise AbsaError(
            f"{name} is UTF-8, except for a character between {before[-30:]!r} and {after[:30]!r}. Mend it."
        )
    return decoded.unicode_markup or ""


def well_formed(text: str) -> str:
    """With the halves of a surrogate pair joined, and a lone half replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def numbered(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Lines without their ends."""
    return enumerate((line.rstrip("\r\n") for line in lines), 1)


def _not_text(name: str) -> AbsaError:
    return AbsaError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
