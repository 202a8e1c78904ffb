"""Row blocks, which bound memory and keep a loop's arrays in cache."""

import numpy as np


def keep_freed_memory() -> None:
    """Spare a loop over blocks the page faults that can double its time.

    glibc hands freed memory back to the system, to fault it in again for the next block, until
    the process has once freed a large array. This one is never touched, and so costs nothing.
    """
    np.empty(24 * 2**20, np.uint8)


def row_blocks(n_rows: int, row_size: int, block_size: int = 2**16) -> list[slice]:
    """Cut ``n_rows`` rows of ``row_size`` numbers into blocks of about ``block_size`` numbers."""
    step = max(1, block_size // max(1, row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
