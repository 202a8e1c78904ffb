"""Progress bars."""

from collections.abc import Iterable
from typing import TypeVar

from annest._display.extras import import_extra

T = TypeVar("T")


def progress(items: Iterable[T], *, total: int | None, label: str, show: bool) -> Iterable[T]:
    """Pass ``items`` through, counting them on a bar if ``show`` is set."""
    if not show:
        return items
    bar: Iterable[T] = import_extra("tqdm.auto", "A progress bar").tqdm(items, label, total)
    return bar
