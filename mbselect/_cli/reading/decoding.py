"""From the bytes of a text file to its text."""

import codecs
import math
from typing import Any

from ..._runtime.optional import require
from ..terminal import note

# Unicode and Windows' code pages. Given cp1250 too, the detector takes Western accents for Czech.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS += ["cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949", "cp950"]
_MOST_CHAOS = 0.2  # the detector's own default
_ALIKE_CHAOS, _ALIKE_COHERENCE = 0.005, 0.02  # differences that the detector's ranking ignores


def to_utf8(content: bytes, encoding: str | None) -> bytes:
    """Return a file's text in UTF-8, with its lines ended by line feeds."""
    is_given, encoding = bool(encoding), encoding or _likeliest_encoding(content)
    if is_given or encoding not in ("ascii", "utf_8"):
        try:
            content = content.decode(encoding).encode()
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
        except UnicodeError:
            raise ValueError(
                f"The file is not text in {encoding}. Pass another --encoding."
            ) from None
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").rstrip(b"\x1a")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _likeliest_encoding(content: bytes) -> str:
    matches = require("charset_normalizer", "cli").from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,  # in a table, "charset=..." is a value, not a declaration
    )
    # A byte-order mark or valid UTF-8 is hardly ever chance, however odd the text looks.
    for match in matches:
        if match.bom or {"ascii", "utf_8"} & set(match.could_be_from_charset):
            return str(match.encoding)
    if not (fitting := [match for match in matches if match.chaos < _MOST_CHAOS]):
        raise ValueError(
            "The file is not text in a usual encoding. Pass --encoding, or save it as CSV in "
            "UTF-8, Parquet or xlsx."
        )
    encoding = _first_among_alike(fitting)
    if not encoding.startswith("utf"):
        note(f"The file was read as {encoding}. If names look wrong, pass --encoding.")
    return encoding


def _first_among_alike(matches: list[Any]) -> str:
    best = matches[0]
    # On a tie the detector prefers two-byte letters, and so takes the "µg" of cp1252 for Korean.
    ranks = [
        (name != "cp1252", best < match, _ENCODINGS.index(name))
        for match in matches
        if abs(match.chaos - best.chaos) < _ALIKE_CHAOS
        and abs(match.coherence - best.coherence) <= _ALIKE_COHERENCE
        for name in match.could_be_from_charset
    ]
    return _ENCODINGS[min(ranks)[-1]]
