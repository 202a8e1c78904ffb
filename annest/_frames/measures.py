"""Read durations that are typed as text, and refuse other measurements that are no one number."""

import re
from typing import Literal

import numpy as np

from annest._frames.column import Column
from annest._frames.words import phrase
from annest._types import Floats

#: "1:10" is "short": hours and minutes, or minutes and seconds. Either will do for a whole column,
#: but not beside "full" durations such as "1:10:00" and "1h 10min", whose unit is known.
type DurationForm = Literal["short", "full"]

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}
# A comma before three digits could mark thousands.
_AMOUNT = r"\d+(?:\.\d+|,\d\d?)?"
_SIXTIETHS = r"[0-5]\d(?:[.,]\d+)?"
_SHORT = re.compile(rf"(?P<h>\d+):(?P<m>{_SIXTIETHS})(?: ?(?P<unit>h|hrs?|min))?")
_CLOCK = re.compile(rf"(?:(?P<d>\d+) ?d(?:ays?)?,? )?(?P<h>\d+):(?P<m>[0-5]\d):(?P<s>{_SIXTIETHS})")
_WORDED = re.compile(
    "".join(
        rf"(?:(?P<{unit}>{_AMOUNT}) ?(?:{words})\.?,? ?)?"
        for unit, words in {
            "w": "w|wks?|weeks?",
            "d": "d|days?",
            "h": "h|hrs?|hours?",
            "m": "m|mins?|minutes?",
            "s": "s|secs?|seconds?",
            "ms": "ms",
        }.items()
    )
)
_RANGE = re.compile(rf"({_AMOUNT}) ?(?:[-–—]|to|\.\.) ?({_AMOUNT})(?: ?[^\d\s]+)?")
_COMPOUND = re.compile(
    r"[<>~≈]? ?\d[\d.,]*(?:"
    r"(?::[\d.,]+){1,3}(?: ?[a-z]+)?"  # A ratio, or a time of day.
    r"|.*(?:±|\+/-).*|\(\d+\)"  # A tolerance.
    r"| \d+/\d+| ?[x×*] ?\d.*"  # A fraction, a product or a power of ten.
    r"| ?(?:['′h]|(?:ft|lbs?|yrs?|years?|months?) ) ?\d.*)"  # Two units.
)
# These match a name as `phrase` writes it.
_RATIO_NAME = re.compile(r"\b(ratio|dilution|scale|odds|score)\b")
_LABEL_NAME = re.compile(
    r"(.* )?(id|no|nr|#|number|code|key|name|label|ref|reference|serial|sample|specimen|lot|batch"
    r"|run|well|position|location|version)"
)
_FEW_LEVELS = 6  # So few texts that recur, such as the starts of shifts, serve well as categories.


def find_duration_form(column: Column) -> DurationForm | None:
    """Tell how most cells are written, if they are durations."""
    name = phrase(column.label)
    if not column.words or column.order or _RATIO_NAME.search(name) or _LABEL_NAME.fullmatch(name):
        return None
    if len(column.words) <= min(_FEW_LEVELS, column.is_filled.sum() / 2):
        return None
    # Looking at a few words first spares a long column of names the rest.
    if not any(_duration(word)[0] for word in column.words[:20]):
        return None
    forms = {word: _duration(word)[0] for word in column.words}
    if column.share(lambda word: forms[word] is not None) <= 0.5:
        return None
    return "short" if column.share(lambda word: forms[word] == "short") > 0.5 else "full"


def read_durations(column: Column, form: DurationForm) -> Floats:
    """Return durations in days, with NaN for empty cells. Refuse a cell of another form."""
    if form == "full" and column.cells.dtype.kind == "m":
        return column.numbers
    seconds = [value if own == form else np.nan for own, value in map(_duration, column.words)]
    days = np.array([*seconds, np.nan])[column.codes] / _SECONDS["d"]
    days[column.numbers == 0] = 0
    column.refuse(
        column.is_filled & np.isnan(days),
        "is not a duration in the same unit as the others, beyond doubt. Write them all alike, as "
        "1:10:00 or 1h 10min, or all as bare numbers.",
    )
    return days


def refuse_unread_measures(column: Column) -> None:
    """Refuse a column of cells like "10-20" or "5 ft 3 in", which would pass for identifiers."""
    if not _LABEL_NAME.fullmatch(phrase(column.label)) and column.share(_is_measure) > 0.8:
        column.as_numbers("If the column holds names, leave it out, or name it in categorical=.")


def _duration(text: str) -> tuple[DurationForm | None, float]:
    """Return a text's form and its seconds. The short form is read as hours and minutes."""
    text = " ".join(text.casefold().split())
    match = _SHORT.fullmatch(text) or _CLOCK.fullmatch(text) or _WORDED.fullmatch(text)
    if match is None:
        return None, np.nan
    parts = match.groupdict("0")
    unit = parts.pop("unit", None)
    seconds = sum(_SECONDS[key] * float(part.replace(",", ".")) for key, part in parts.items())
    return "short" if unit == "0" else "full", seconds / 60 if unit == "min" else seconds


def _is_measure(text: str) -> bool:
    text = text.casefold()
    if match := _RANGE.fullmatch(text):
        # The two parts of a name such as "2024-001" or "12-3456" are unrelated.
        low, high = (float(end.replace(",", ".")) for end in match.groups())
        return low <= high <= 3 * low + 1
    return bool(_COMPOUND.fullmatch(text))
