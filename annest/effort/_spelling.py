"""How people write names, numbers, ratings and dates in a table of projects."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache


def _scale(*levels: str, first: int = 0) -> dict[str, int]:
    return {word: rank for rank, words in enumerate(levels, first) for word in words.split()}


#: Ordered scales, from a folded word to its rank. Ratings have the ranks of COCOMO's levels.
SCALES = {
    "rating": _scale(
        "xl extralow extremelylow",
        "vl vlow verylow",
        "l lo low",
        "n nom nominal normal m med medium moderate avg average",
        "h hi high",
        "vh vhigh veryhigh",
        "xh eh xhigh extrahigh extremelyhigh",
        first=-1,
    ),
    "size class": _scale(
        "xs extrasmall verysmall", "s small", "m med medium", "l large", "xl extralarge verylarge",
        "xxl",
    ),
    "yes or no": _scale("0 n no false", "1 y yes true"),
}  # fmt: skip
TICKS = dict.fromkeys("x✓✔☑", 1)
MODE_CODES = _scale("o org organic", "s sd semi semidetached", "e emb embedded")

#: What stands in a cell for "not known", in lower case.
BLANKS = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none"}
    | {"null", "tbd", "unknown"}
)

_IGNORED_IN_WORDS = re.compile(r"[\s_\-\u0300-\u036f\u200b\u2010-\u2015\ufeff]+")
# Currency and per cent signs, a spreadsheet's leading quote, and marks that only group digits.
_IGNORED_IN_NUMBERS = re.compile(r"^'|\s*[$€£¥₹%]\s*|(?<=\d)[\s'’](?=\d{3}(?!\d))")
_DECIMAL_POINT = re.compile(
    r"[+-]?(?=\.?\d)([1-9]\d{0,2}(,\d{2})*(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"
)
_DECIMAL_COMMA = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?([eE][+-]?\d+)?")
_QUANTITY = re.compile(
    r"(?i)([~≈<>(]|(about|approx|ca|usd|eur|gbp)\b\.?)?\s*[$€£¥₹+-]?\d[\d.,]*"
    r"([+)%]|[khdm]|hrs|pm|fp|k?s?loc|\s[^\d\s]+(\s[^\d\s]+){0,2})?"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)\d{1,4}([-/.])\d{1,2}\1\d{2,4}|\d{1,2}/\d{1,2}/\d|\d{4}[-/]\d\d$|\d{1,2}/\d{4}$"
    rf"|(\w+,? )?(\d{{1,2}}\w{{0,2}}\.?[ -])?{_MONTH}[ ,-]+\d|q[1-4]\W?\d{{4}}|\d{{4}}\W?q[1-4]"
)
_SIZE_NAME = re.compile(
    r"k(s?loc|dsi)|\b(s?loc|dsi|lines|size|[au]?fps?|cfp|points)\b|functionpoints"
)
_EFFORT_NAME = re.compile(
    r"effort|actual|estimate|duration|hours|hrs|days|weeks|months|cost|\b[pm][mdh]\b"
)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|avg|mean|median)\b.*")
_SPAN = re.compile(r"\d+:\d\d(:\d\d)?|\d[\d.,]* ?(-|–|to) ?\d[\d.,]*")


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


def names_a_size(label: object) -> bool:
    """Tell whether a column's name says that it measures how big a project is."""
    return bool(_SIZE_NAME.search(phrase(label)))


def names_an_effort(label: object) -> bool:
    """Tell whether a column's name says that it measures work or its cost."""
    return bool(_EFFORT_NAME.search(phrase(label)))


def names_a_total(text: object) -> bool:
    """Tell whether a text heads a line that sums up others, like "Total 2024"."""
    return bool(_TOTAL.fullmatch(phrase(text)))


def read_numbers(texts: Iterable[str]) -> dict[str, float]:
    """Return the value of each text of one column that is, beyond doubt, a number.

    "1,200" is one only if other cells show whether the comma is a decimal mark.
    """
    bare = {
        text: _IGNORED_IN_NUMBERS.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
        for text in texts
        if not text.isalpha()
    }
    by_point = {
        text: float(digits.replace(",", ""))
        for text, digits in bare.items()
        if _DECIMAL_POINT.fullmatch(digits)
    }
    by_comma = {
        text: float(digits.replace(".", "").replace(",", "."))
        for text, digits in bare.items()
        if _DECIMAL_COMMA.fullmatch(digits)
    }
    if by_comma.keys() > by_point.keys():
        return by_comma
    if by_point.keys() > by_comma.keys():
        return by_point
    # A point before three digits is decimal, unless bare hundreds suggest that it marks thousands.
    marks = ",." if any(re.fullmatch(r"\d{3}", digits) for digits in bare.values()) else ","
    return {text: value for text, value in by_point.items() if not set(marks) & set(bare[text])}


def is_quantity(text: str) -> bool:
    """Tell whether a text is meant as a number, like "1,200", "~40" or "12 months"."""
    return bool(_QUANTITY.fullmatch(text))


def is_span(text: str) -> bool:
    """Tell whether a text is a duration such as "801:30", or a range such as "100-120"."""
    return bool(_SPAN.fullmatch(text))


def is_date(text: str) -> bool:
    """Tell whether a text starts with a date in a common spelling."""
    return bool(_DATE.match(text))


def nearest_rank(text: str, ranks: Mapping[str, int]) -> int | None:
    """Return the rank of the word on a scale that a text is, or seems to be a slip for."""
    key = fold(text)
    alike = [word for word in ranks if abs(len(word) - len(key)) <= 1]
    # 0.65 lets through a swap of two letters in four, or one wrong letter in three.
    close = get_close_matches(key, alike, n=1, cutoff=0.65)
    return ranks[close[0]] if close else None
