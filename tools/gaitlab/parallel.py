"""Work on all cores, behind a progress bar."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from gaitnode.errors import GaitError

Job = TypeVar("Job")
Result = TypeVar("Result")


def with_progress(items: Iterable[Result], description: str, total: int) -> Iterable[Result]:
    console = Console(stderr=True)
    return track(items, description, total, console=console, transient=True, disable=not console.is_terminal)


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], description: str) -> Iterator[Result]:
    """The results, in order. `work` must pickle: a module's function, or a partial of one."""
    workers = min(os.cpu_count() or 1, len(jobs) // 2)  # starting a worker costs about one job
    if workers < 2:
        yield from with_progress(map(work, jobs), description, len(jobs))
        return
    context = multiprocessing.get_context("spawn")  # forking beside threads can deadlock
    pool = ProcessPoolExecutor(workers, context, _start_worker)
    try:
        yield from with_progress(pool.map(work, jobs), description, len(jobs))
    except BrokenExecutor as error:
        raise GaitError("a worker process was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then ends it at once, with no traceback of its own
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot tell its workers, which would wait for their next job for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
