"""The stopwatch and the table that every benchmark uses."""

import sys
import time
import tracemalloc
import warnings
from statistics import median


def timed(call, *, repeats=5, budget=5.0, warm_up=True):
    """Return the median seconds of up to `repeats` calls, and the last result.

    Repeats stop once `budget` seconds are spent. The pause lets the spinning threads of whichever
    library ran before go to sleep.
    """
    time.sleep(0.3)
    if warm_up:
        call()
    seconds = []
    while len(seconds) < repeats and sum(seconds) < budget:
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def peak_megabytes(call):
    """Return the most memory that `call` holds at once, beyond what exists already."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def header(*names):
    """Start a Markdown table."""
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    """Print a row of a Markdown table, with floats to three significant digits."""
    texts = [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def run_sections(*sections):
    """Run the sections named on the command line, or all. `name:a,b` passes arguments to one."""
    warnings.simplefilter("ignore")  # The peers warn of much: deprecations, convergence.
    by_name = {section.__name__: section for section in sections}
    for word in sys.argv[1:] or by_name:
        name, _, arguments = word.partition(":")
        if name not in by_name:
            sys.exit(f"No section {name!r}. Choose from: {', '.join(by_name)}.")
        by_name[name](*filter(None, arguments.split(",")))
