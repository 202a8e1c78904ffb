"""How people write names and words in a table."""

import re
import unicodedata
from functools import lru_cache

#: What stands in a cell for "not known", in lower case.
BLANKS = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none"}
    | {"null", "tbd", "unknown"}
)

_IGNORED_IN_WORDS = re.compile(r"[\s_\-\u0300-\u036f\u200b\u2010-\u2015\ufeff]+")
_NUMBERED = (
    re.compile(r"\(?(?P<rank>\d{1,2})\s*[-–.:)=]\s*(?P<level>[<>=≤≥]*[^\W\d].*)"),
    re.compile(r"(?P<level>[^\W\d].*?)\s*\((?P<rank>\d{1,2})\)"),
)


def fold(text: object) -> str:
    """Drop what does not tell words apart: case, accents, spaces, hyphens and underscores."""
    return _folded(str(text))


@lru_cache(maxsize=4096)
def _folded(text: str) -> str:
    # A hyphen at the end is a minus, as in the grade "A-".
    signed = re.sub(r"-\s*$", "−", unicodedata.normalize("NFKD", text))
    return _IGNORED_IN_WORDS.sub("", signed).casefold()


def phrase(label: object) -> str:
    """Write a column's name as plain words: ``ProjectID`` and ``project_id`` are "project id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(label))
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


def split_rank(text: str) -> tuple[int | None, str]:
    """Take apart a level that a form has numbered, such as "3 - High" or "High (3)"."""
    for pattern in _NUMBERED:
        if match := pattern.fullmatch(text):
            return int(match["rank"]), match["level"]
    return None, text
