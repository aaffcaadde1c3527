"""Between coroutines and the threads on which jevex works."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, wait
from typing import Any, TypeVar

Value = TypeVar("Value")
GLANCE_SECONDS = 0.05


def on_thread(work: Callable[[], Value], context: contextvars.Context) -> Future[Value]:
    """A thread of its own, since work of minutes would starve a pool. It does not keep Python from ending."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(context.copy().run(work))
        except BaseException as error:  # noqa: BLE001 (whoever waits raises it)
            future.set_exception(error)

    threading.Thread(target=run, name="jevex", daemon=True).start()
    return future


class Caller:
    """Whoever waits for one call of a session. Its callbacks and tools run with its loop and its context variables."""

    def __init__(self, task: asyncio.Task[Any] | None = None) -> None:
        self.task, self.context = task, contextvars.copy_context()
        self.earlier_cancellations = task.cancelling() if task else 0
        self.has_left = False

    def is_gone(self) -> bool:
        if self.has_left or self.task is None:
            return self.has_left
        return self.task.cancelling() > self.earlier_cancellations or self.task.get_loop().is_closed()

    def finish(self, work: Awaitable[Value], is_unwanted: Callable[[], bool]) -> Value:
        """Awaits `work` from another thread, and cancels it once nobody wants it."""

        async def watched() -> Value:
            task = asyncio.ensure_future(work)
            try:
                while not task.done() and not is_unwanted():
                    await asyncio.wait([task], timeout=GLANCE_SECONDS)
            finally:
                task.cancel()
            return await task

        if self.task is None:
            future = on_thread(lambda: asyncio.run(watched()), self.context)
        else:
            future = asyncio.run_coroutine_threadsafe(watched(), self.task.get_loop())
        while not wait([future], GLANCE_SECONDS).done:
            if future.cancelled() or (self.task and self.task.get_loop().is_closed()):
                raise CancelledError
        return future.result()
