"""The one reader of users' tables, and the way back to their kind of frame.

`read_frame` takes pandas, polars or Arrow frames and series, dicts and arrays, and gives a `Frame`
of `Column` objects. `find_kind` tells what a column holds, and `Column.as_numbers`,
`Column.as_words` and `read_times` read it as that. `make_frame` labels an answer.

A model keeps the `Spelling` of its columns and the `Times.date_order`, and reads new rows with
them, since one row seldom shows what "1.200" or "3/4/21" means.
"""

from annest._frames.answers import frame_like, make_frame, make_labels
from annest._frames.column import Column, Spelling, TimeType
from annest._frames.frame import Frame
from annest._frames.kinds import (
    Kind,
    find_kind,
    holds_dates,
    holds_numbers,
    refuse_misread_thousands,
)
from annest._frames.measures import (
    DurationForm,
    find_duration_form,
    read_durations,
    refuse_unread_measures,
)
from annest._frames.reading import read_frame, read_queries, read_table, read_targets
from annest._frames.times import Times, read_times
from annest._frames.words import fold, phrase, split_rank

__all__ = [
    "Column",
    "DurationForm",
    "Frame",
    "Kind",
    "Spelling",
    "TimeType",
    "Times",
    "find_duration_form",
    "find_kind",
    "fold",
    "frame_like",
    "holds_dates",
    "holds_numbers",
    "make_frame",
    "make_labels",
    "phrase",
    "read_durations",
    "read_frame",
    "read_queries",
    "read_table",
    "read_targets",
    "read_times",
    "refuse_misread_thousands",
    "refuse_unread_measures",
    "split_rank",
]
