"""Work in pieces: row blocks that bound memory and stay in cache, and a tick after each piece."""

from collections.abc import Callable

#: What a long computation calls after each piece of its work, so that progress can be shown.
type Tick = Callable[[], object]


def no_tick() -> None:
    """Show no progress."""


def row_blocks(n_rows: int, row_size: int, block_size: int = 2**16) -> list[slice]:
    """Cut ``n_rows`` rows of ``row_size`` numbers into blocks of about ``block_size`` numbers."""
    step = max(1, block_size // max(1, row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
