"""Slow work that must hold up neither the frames nor the exit."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's threads, this one is abandoned at exit."""

    def run(future: Future[T]) -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
            del future  # the traceback holds this frame, and the cycle would keep all that `work` held

    future: Future[T] = Future()
    threading.Thread(target=run, args=(future,), name="background", daemon=True).start()
    return future
