"""Read numbers that are written as text, where they are numbers beyond doubt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

_CURRENCY = r"usd|eur|gbp|chf|jpy|cny|rmb|inr|rs|aud|cad|nzd|brl|pln|czk|sek|nok|dkk|kr|zar|mxn"
# Currency and per cent signs, a spreadsheet's leading quote, and marks that only group digits.
_IGNORED = re.compile(r"^'|\s*[$€£¥₹%]\s*|(?<=\d)[\s'’](?=\d{3}(?!\d))")
_DECIMAL_POINT = re.compile(
    r"[+-]?(?=\.?\d)([1-9]\d{0,2}(,\d{2})*(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"
)
_DECIMAL_COMMA = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?([eE][+-]?\d+)?")
_PLAIN = re.compile(r"-?\d+(\.\d*)?(e[+-]?\d+)?")
_SHOWS_POINT = re.compile(r"\.(?!\d{3}(?!\d))")
_WITH_UNIT = re.compile(
    rf"(?i)(?P<before>({_CURRENCY})\.?|[a-z]{{1,2}}(?=\$))?\s*"
    r"(?P<number>[$€£¥₹+−-]?\d([.,]?\d|[\s'’](?=\d{3}))*)"
    r"(?P<after>\s*(°|[^\W\d_])[^\d\s]{0,11}( [^\d\s]+){0,2})?"
)
_KNOWN_UNIT = re.compile(
    r"[khdm]|hrs?|pm|fp|pts?|sp|k?s?loc|[kmgt]?(bps|b/s|bit/s)|[mk]?g|m?s|[mck]m|m?l|°[cf]|[km]?pa"
    r"|((man|person|staff|function|story)[ -]?)?"
    r"(sec(ond)?|min(ute)?|hour|day|week|month|year|point|line)s?"
    rf"|thousand|million|mio|bn|billion|euros?|dollars?|{_CURRENCY}"
)
_ROUGH = re.compile(r"(?i)^([~≈<>≤≥(]=?|(about|approx|ca)\b\.?)\s*|[+)%]$")
_TOLERANCE = re.compile(
    r"\(?(?P<number>.*?\d)(?P<unit>[^\d±]*?)\s*(±|\+/-)\s*\d([.,]?\d)*\s*%?\)?(?P<after>\D*)"
)
# Abbreviations of thousands and millions. Bare numbers that came later would be on another scale.
_MULTIPLIERS = frozenset({"k", "m", "mio", "bn", "thousand", "million", "billion"})
# Up to this many distinct texts such as "3GL" and "4GL" are taken for names.
_MOST_NAMES, _MOST_UNITS = 4, 3


def read_numbers(
    texts: Collection[str], has_whole_numbers: bool, usual_mark: str = ""
) -> tuple[dict[str, float], str]:
    """Return the value of each text of a column that is a number, and its decimal mark if shown.

    "1,200" and "1.200" can each be read in two ways. Other cells may settle it, as "12,5" does, or
    else ``usual_mark``. Failing that a comma stays in doubt. So does a point, where the column
    ``has_whole_numbers`` of two or more digits: beside 850, "2.560" may well be 2,560.
    """
    if all(map(_PLAIN.fullmatch, texts)) and any(map(_SHOWS_POINT.search, texts)):
        return {text: float(text) for text in texts}, "."  # The commonest case, read at once.
    bare = {text: _bare(text) for text in texts}
    by_point = {
        text: float(digits.replace(",", ""))
        for text, digits in bare.items()
        if _DECIMAL_POINT.fullmatch(digits)
    }
    marked = [text for text, digits in bare.items() if "." in digits or "," in digits]
    by_comma = by_point | {
        text: float(bare[text].replace(".", "").replace(",", "."))
        for text in marked
        if _DECIMAL_COMMA.fullmatch(bare[text])
    }
    shows_comma = len(by_comma) > len(by_point)
    shows_point = any(
        text in by_point and not _DECIMAL_COMMA.fullmatch(bare[text]) for text in marked
    )
    shown = "" if shows_comma == shows_point else "," if shows_comma else "."
    mark = shown or ("" if shows_comma else usual_mark)
    if mark:
        return by_comma if mark == "," else by_point, shown
    has_whole_numbers |= any(bare[text].isdigit() and by_point[text] >= 10 for text in by_point)
    doubtful = set(",." if has_whole_numbers else ",")
    return {text: value for text, value in by_point.items() if not doubtful & set(bare[text])}, ""


def _bare(text: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")


def without_tolerance(text: str) -> str:
    """Return "70.7 mm" for "70.7 ± 0.5 mm", and any text without a tolerance as it is."""
    match = _TOLERANCE.fullmatch(text) if "±" in text or "+/-" in text else None
    if match is None:
        return text
    after = f" {match['after'].strip()}".rstrip()
    return match["number"] + (match["unit"] or after)


def split_unit(text: str) -> tuple[str, str]:
    """Take apart a text such as "277pts" or "CHF 277". Any other text has the unit ""."""
    match = _WITH_UNIT.fullmatch(text)
    if match is None:
        return text, ""
    unit = f"{match['before'] or ''}{match['after'] or ''}".strip(" .").casefold()
    return match["number"], unit if len(unit) < 3 else unit.removesuffix("s")


def shared_unit(texts: Collection[str]) -> str:
    """Return the unit that all of a column's distinct texts have, if they are quantities in one."""
    unit = split_unit(next(iter(texts), ""))[1]
    if not unit or unit in _MULTIPLIERS or any(split_unit(text)[1] != unit for text in texts):
        return ""
    return unit if len(find_quantities(texts)) == len(texts) else ""


def find_quantities(texts: Collection[str]) -> set[str]:
    """Return the distinct texts that are meant as numbers, like "1,200", "~40" or "12 months"."""
    matches = {text: m for text in texts if (m := _WITH_UNIT.fullmatch(_ROUGH.sub("", text)))}
    endings = {text: (match["after"] or "").casefold() for text, match in matches.items()}
    counts = Counter(endings.values())
    # A column has few units. Where many words follow the numbers, these are addresses or names.
    has_few_units = len(counts) <= _MOST_UNITS
    return {
        text
        for text, ending in endings.items()
        if not ending
        or _KNOWN_UNIT.fullmatch(ending.strip())
        or (has_few_units and counts[ending] > _MOST_NAMES)
    }
