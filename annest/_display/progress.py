"""Progress bars."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel

from annest._display.extras import import_extra

_TASKS_PER_WORKER = 4  # In one batch: enough that workers seldom wait for the slowest task.


def progress[T](items: Iterable[T], *, total: int | None, label: str, show: bool) -> Iterable[T]:
    """Pass ``items`` through, counting them on a bar if ``show`` is set."""
    if not show:
        return items
    bar: Iterable[T] = import_extra("tqdm.auto", "A progress bar").tqdm(items, label, total)
    return bar


def run_tasks(tasks: Sequence[Any], *, n_jobs: int | None, label: str, show: bool) -> list[Any]:
    """Run ``delayed`` calls on any joblib backend, counting them on a bar if ``show`` is set."""
    with Parallel(n_jobs) as parallel:
        if not show:
            return list(parallel(tasks))
        # Some backends cannot hand back results one by one, so the bar moves batch by batch.
        n_workers = effective_n_jobs(n_jobs)
        batches = batched(
            tasks, _TASKS_PER_WORKER * n_workers if n_workers > 1 else 1, strict=False
        )
        results = (result for batch in batches for result in parallel(batch))
        return list(progress(results, total=len(tasks), label=label, show=True))
