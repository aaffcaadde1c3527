"""Between coroutines and the threads on which jevex works."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

Value = TypeVar("Value")
GLANCE_SECONDS = 0.05


async def awaited(value: Awaitable[Value]) -> Value:
    return await value


def on_thread(work: Callable[[], Value]) -> Future[Value]:
    """A thread of its own, since a run can take minutes and would starve a shared pool."""
    pool = ThreadPoolExecutor(1, "jevex")
    future = pool.submit(contextvars.copy_context().run, work)
    pool.shutdown(wait=False)
    return future


def resolve(value: Any, loop: asyncio.AbstractEventLoop | None, is_cancelled: Callable[[], bool] = bool) -> Any:
    """The value itself, or what it gives once it is awaited on `loop`, or else on a new one."""
    if not inspect.isawaitable(value):
        return value
    if loop is None:
        return on_thread(lambda: asyncio.run(awaited(value))).result()
    future = asyncio.run_coroutine_threadsafe(awaited(value), loop)
    while not wait([future], GLANCE_SECONDS).done:
        if is_cancelled() or future.cancelled() or loop.is_closed():
            future.cancel()
            raise CancelledError
    return future.result()


class Loops:
    """The event loops that wait for an agent's runs. Its coroutine tools run on the latest."""

    def __init__(self) -> None:
        self.waiting: list[asyncio.AbstractEventLoop] = []

    @contextmanager
    def current(self) -> Iterator[asyncio.AbstractEventLoop]:
        loop = asyncio.get_running_loop()
        self.waiting.append(loop)
        try:
            yield loop
        finally:
            self.waiting.remove(loop)

    def resolve(self, value: Any) -> Any:
        latest = self.waiting[-1:]
        return resolve(value, latest[0] if latest else None)
