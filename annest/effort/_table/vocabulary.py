"""The words for ratings, sizes, efforts and totals in a table of projects."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from annest._frames import fold, phrase, split_rank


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

_SIZE_NAME = re.compile(
    r"k(s?loc|dsi)|\b(s?loc|dsi|lines|size|[au]?fps?|cfp|points)\b|functionpoints"
)
_PART_NAME = re.compile(
    r"\b(new|add(ed)?|chang|modif|delet|remov|re ?us|adapt|generat|convert|conversion|comment|test)"
)
_EFFORT_NAME = re.compile(
    r"effort|actual|estimate|duration|hours|hrs|days|weeks|months|cost|\b[pm][mdh]\b"
)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|avg|mean|median)\b.*")


def names_a_size(label: object) -> bool:
    """Tell whether a column's name says that it measures how big a project is."""
    return bool(_SIZE_NAME.search(phrase(label)))


def names_a_whole_size(label: object) -> bool:
    """Tell whether a name is that of a size which every project has, unlike "reused lines"."""
    return names_a_size(label) and not _PART_NAME.search(phrase(label))


def names_an_effort(label: object) -> bool:
    """Tell whether a column's name says that it measures work or its cost."""
    return bool(_EFFORT_NAME.search(phrase(label)))


def names_a_total(text: object) -> bool:
    """Tell whether a text heads a line that sums up others, like "Total 2024"."""
    return bool(_TOTAL.fullmatch(phrase(text)))


def nearest_rank(text: str, ranks: Mapping[str, int]) -> int | None:
    """Return the rank of the word on a scale that a text is, or seems to be a slip for."""
    key = fold(split_rank(text)[1])
    if key in ranks:
        return ranks[key]
    alike = [word for word in ranks if abs(len(word) - len(key)) <= 1]
    # 0.65 lets through a swap of two letters in four, or one wrong letter in three.
    close = get_close_matches(key, alike, n=1, cutoff=0.65)
    return ranks[close[0]] if close else None
