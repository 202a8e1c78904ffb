"""Learn what is usual in each column of projects, and encode a table by those plans."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from annest._checks import check_memory, warn
from annest._frames import Column, Frame, fold
from annest._types import Bools, Floats
from annest.effort._table.dates import as_years, start_dates
from annest.effort._table.roles import UNUSED, read_ranks, scale_ranks
from annest.effort._table.vocabulary import SCALES, names_a_size, names_a_whole_size, nearest_rank

_MAX_CATEGORIES = 50
# Where this share of a column of categories is empty, that says something: a box is not ticked, or
# the cell was "None" or "NA", which readers of files take for missing.
_OFTEN, _BLANK = 0.1, "(empty)"

# What was learned of one column. It is a plain dict so that saved models hold no private class.
type Plan = dict[str, Any]


@dataclass(frozen=True)
class Encoding:
    """Turns a table into numbers, by the plans of the columns that give any."""

    plans: dict[Any, Plan]

    @cached_property
    def sources(self) -> list[Any]:
        """The label of the column behind each output."""
        return [label for label, plan in self.plans.items() for _ in plan["usual"]]

    def without_logarithms(self) -> Self:
        """Return an encoding that leaves all numbers as they are."""
        plans = {label: plan.copy() for label, plan in self.plans.items()}
        for plan in plans.values():
            plan.pop("shift", None)
        return type(self)(plans)

    def check_length(self, n_rows: int) -> None:
        """Refuse a table whose encoding would not fit in memory."""
        width = len(self.sources)
        check_memory(8 * n_rows * width, f"{n_rows:,} x {width:,} numbers", "Split X.")

    def with_start_dates(self, table: Frame, *, is_history: bool = False) -> Frame:
        """Return a table whose start dates, if they are used, are complete and plainly written."""
        for label, plan in self.plans.items():
            if plan["role"] == "date":
                others = [column for column in table.columns if column is not table.find(label)]
                dates = start_dates(table, label, plan, is_history=is_history)
                table = replace(table, columns=[*others, dates])
        return table

    def encode(self, table: Frame) -> Floats:
        """Return the outputs, as rows x `sources`, for a table `with_start_dates`."""
        self.check_length(len(table.rows))
        encoded, start = np.empty((len(table.rows), len(self.sources)), order="F"), 0
        for label, plan in self.plans.items():
            stop = start + len(plan["usual"])
            encoded[:, start:stop] = _encode(table.needed(label), plan)
            start = stop
        return encoded

    def gaps(self, table: Frame) -> Bools:
        """Mark the cells that `encode` fills with a typical value, as rows x `plans`."""
        gaps: Bools = np.zeros((len(table.rows), len(self.plans)), dtype=bool, order="F")
        for found, (label, plan) in zip(gaps.T, self.plans.items(), strict=True):
            if plan["role"] != "date" and not plan.get("is_box"):
                read = _category_codes if plan["role"] == "category" else _values
                found[:] = np.isnan(read(_with_none(table.needed(label), plan), plan))
        return gaps


def warn_of_gaps(column: Column, stand_in: str) -> None:
    """Warn of empty cells in a column that the history always had filled."""
    if not column.is_filled.all():
        where = column.locate(~column.is_filled)
        warn(f"{where} where the history had none. Using {stand_in}.")


def warn_of_other_unit(column: Column, low: float, usual: float, high: float) -> None:
    """Warn of values that would fit the history better in another unit."""
    midway = np.sqrt(1000)  # In logs, halfway to a value that is 1,000 times off.
    sizes = column.numbers
    is_off = (sizes > max(midway * usual, 4 * high)) | (sizes < min(usual / midway, low / 4))
    is_off &= sizes != 0
    if is_off.any():
        warn(
            f"{column.locate(is_off)} is far outside the history's {low:g} to {high:g}. Is it in "
            "another unit, such as lines for thousands of lines, or per cent for a share?"
        )


def learn(column: Column, role: str) -> Plan:
    """Return the plan for a column of the history."""
    if role in UNUSED or not column.is_filled.any():
        return {"role": role if role in UNUSED else "empty"}
    plan: Plan = {"role": role, "was_filled": bool(column.is_filled.all())}
    if role == "category":
        has_blanks = np.sum(~column.is_filled) >= max(2, _OFTEN * len(column.rows))
        plan["has_blanks"] = bool(has_blanks)
        return plan | _learn_categories(_as_categories(column, plan))
    if role == "rating":
        read_ranks(column.as_words(), "rating")  # A history must have no slips.
    if role in SCALES:
        plan["ranks"] = scale_ranks(column, role)
    elif role == "ordered category":
        plan["ranks"] = {key: rank for rank, key in enumerate(column.order)}
    column = _with_none(column, plan)
    plan["was_filled"] = bool(column.is_filled.all())
    plan["zero_is_gap"] = role == "logged number" and _cannot_be_zero(column)
    values = _values(column, plan)
    values = values[~np.isnan(values)]
    low, high = float(values.min()), float(values.max())
    if role == "logged number":
        # Zeros call for a shift. The smallest other value keeps it free of units: 1 for counts.
        plan["shift"] = 0.0 if low > 0 or high == 0 else float(values[values > 0].min())
    usual = [float(np.median(values))]
    if low == high == 1 and role in ("yes or no", "number") and not plan["was_filled"]:
        low = usual[0] = 0.0
        plan["is_box"] = True  # It is ticked or left empty.
    # "usual" has an entry for each output: here the median, before any logarithm.
    return plan | {"low": low, "high": high, "usual": usual, "is_constant": low == high}


def _cannot_be_zero(column: Column) -> bool:
    """Tell whether a zero would stand for a size that nobody has counted.

    It does not if most cells are zero, or on a scale of points that goes down to 1.
    """
    sizes = column.numbers[column.is_filled]
    reaches_one = column.is_whole and 1 in sizes
    return bool(names_a_whole_size(column.label) and np.mean(sizes > 0) > 0.5 and not reaches_one)


def _encode(column: Column, plan: Plan) -> Floats:
    """Return a column of numbers for each entry of the plan's ``"usual"``."""
    if plan["role"] == "date":
        return as_years(column)[:, None]
    return (_one_hot if plan["role"] == "category" else _quantity)(_with_none(column, plan), plan)


def is_outside(column: Column, plan: Plan) -> Bools:
    """Mark the cells beyond the history's range, or of a new category."""
    if plan["role"] == "category":
        values = _category_codes(column, plan)
    elif plan["role"] == "date":
        values = as_years(column)
    elif "ranks" in plan:
        values = column.as_words().look_up(plan["ranks"])
    else:
        values = column.numbers
    return np.asarray(column.is_filled & ~((values >= plan["low"]) & (values <= plan["high"])))


def _with_none(column: Column, plan: Plan) -> Column:
    """Take "None" for a word, and not an empty cell, where the history had it as a level."""
    return column.with_word("None", column.says_none) if "none" in plan.get("ranks", ()) else column


def _learn_categories(column: Column) -> Plan:
    counts = column.count_keys()
    keys = sorted(sorted(counts, key=lambda key: (-counts[key], key))[:_MAX_CATEGORIES])
    spelling = dict(sorted(zip(column.keys, column.words, strict=True), reverse=True))
    return {
        "words": [spelling[key] for key in keys],
        "rare": sorted(counts.keys() - set(keys)),
        "low": 0,
        "high": len(keys),
        "usual": [counts[key] / counts.total() for key in keys],
        "is_constant": len(keys) == 1,
    }


def _values(column: Column, plan: Plan) -> Floats:
    """Return a column's numbers or ranks, with NaN for empty cells and unknown values."""
    if "ranks" not in plan:
        numbers = column.as_numbers()
        return np.where(numbers == 0, np.nan, numbers) if plan.get("zero_is_gap") else numbers
    if plan["role"] == "rating":
        ranks = plan["ranks"]
        if any(key not in ranks and nearest_rank(key, ranks) is not None for key in column.levels):
            read_ranks(column, "rating")  # Names the slip.
    return column.as_words().look_up(plan["ranks"])


def _warn_of_unknown(column: Column, values: Floats, plan: Plan, stand_in: str) -> None:
    if plan["was_filled"]:
        warn_of_gaps(column, stand_in)
    if (is_new := np.isnan(values) & column.is_filled).any():
        reason = "no size, and is taken as unknown" if plan.get("zero_is_gap") else "a new category"
        warn(f"{column.locate(is_new)} is {reason}. Using {stand_in}.")


def _quantity(column: Column, plan: Plan) -> Floats:
    values, usual = _values(column, plan), plan["usual"][0]
    _warn_of_unknown(column, values, plan, "a typical value")
    values = np.where(np.isnan(values), usual, values)
    if "shift" in plan:
        low, high = plan["low"], plan["high"]
        if is_size := names_a_size(column.label) and low > 0:
            column.refuse(values < 0, "is a negative size.")
        # A quantity that has ranged widely, and is no size, may well range further.
        if is_size or high < 30 * low or 0 < usual <= high <= 1:
            warn_of_other_unit(column, low, usual, high)
        # A first zero has no logarithm, and counts as half of the least value seen.
        values = np.log(np.where(values > 0, values, low / 2) + plan["shift"])
    return values[:, None]


def _category_codes(column: Column, plan: Plan) -> Floats:
    """Number the categories that have an output, with one code for the rare; NaN for the rest."""
    codes = {fold(word): code for code, word in enumerate(plan["words"])}
    return _as_categories(column, plan).look_up(codes | dict.fromkeys(plan["rare"], len(codes)))


def _as_categories(column: Column, plan: Plan) -> Column:
    column = column.as_words()
    return column.with_word(_BLANK, ~column.is_filled) if plan["has_blanks"] else column


def _one_hot(column: Column, plan: Plan) -> Floats:
    codes = _category_codes(column, plan)
    _warn_of_unknown(column, codes, plan, "the average of the known ones")
    indicators: Floats = np.equal.outer(codes, range(len(plan["words"]))).astype(np.float64)
    return np.where(np.isnan(codes)[:, None], plan["usual"], indicators)
