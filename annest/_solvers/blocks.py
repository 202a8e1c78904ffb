"""Row blocks, which bound memory and keep a loop's arrays in cache."""


def row_blocks(n_rows: int, row_size: int, block_size: int = 2**16) -> list[slice]:
    """Cut ``n_rows`` rows of ``row_size`` numbers into blocks of about ``block_size`` numbers."""
    step = max(1, block_size // max(1, row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
