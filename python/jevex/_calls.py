"""Runs each call of a function for the session that made it."""

import asyncio
import inspect
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import pydantic_core

from . import _native
from ._records import Json
from ._tools import Tool
from ._waiting import Caller, on_thread

SERVER = "python"


class Calls:
    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        self.tools: dict[str, Tool] = {}
        for each in map(Tool, functions):
            if self.tools.setdefault(each.name, each) is not each:
                raise ValueError(f"two tools are called {each.name}; give jevex.tool another name for one")
        # A call does not say whose it is, so each run's latest proposal is kept.
        self.proposed: dict[Caller, tuple[str, Json] | None] = {}
        self.busy: set[Caller] = set()
        self.lock = threading.Lock()

    def definitions(self) -> str:
        return json.dumps([each.definition() for each in self.tools.values()])

    @contextmanager
    def serving(self, caller: Caller) -> Iterator[None]:
        with self.lock:
            self.proposed[caller] = None
        try:
            yield
        finally:
            caller.has_left = True
            with self.lock:
                del self.proposed[caller]

    def note(self, caller: Caller, record: Json) -> None:
        if "action" in record and "arguments" in record:
            with self.lock:
                self.proposed[caller] = (record["action"], record["arguments"])

    def claim(self, name: str, arguments: Json) -> Caller | None:
        """A further page has other arguments than its proposal, and a resumed run may have proposed long ago."""

        def fit(caller: Caller) -> list[bool]:
            action, proposed = self.proposed[caller] or (None, None)
            return [action == f"{SERVER}.{name}", action is None, caller not in self.busy, proposed == arguments]

        with self.lock:
            caller = max(self.proposed, key=fit, default=None)
            if caller is None or caller.is_gone():
                return None
            self.busy.add(caller)
            return caller

    def start(self, name: str, arguments: str, reply: _native.Reply) -> None:
        caller = self.claim(name, json.loads(arguments))
        if caller is None:
            return reply.send(False, "The run was called off before this call began.")

        def work() -> None:
            try:
                outcome = run(self.tools[name], arguments, caller, reply)
            finally:
                self.busy.discard(caller)
            if outcome is None:
                return reply.give_up()
            reply.send(outcome[0], outcome[1].encode(errors="backslashreplace").decode())

        on_thread(work, caller.context)


def run(tool: Tool, arguments: str, caller: Caller, reply: _native.Reply) -> tuple[bool, str] | None:
    """Whether it worked, and its result or its error. None if it was cancelled, perhaps after its effect."""
    try:
        result = tool.call(arguments)
        if inspect.isasyncgen(result):
            result = drained(result)
        if inspect.isawaitable(result):
            result = caller.finish(result, lambda: caller.is_gone() or reply.is_unwanted())
        if inspect.isgenerator(result):
            result = list(result)
    except (CancelledError, asyncio.CancelledError):
        return None
    except BaseException as error:  # noqa: BLE001 (whatever a tool raises is its error)
        return False, f"{type(error).__name__}: {error}"
    return True, "Done." if result is None and not tool.marks.read_only else as_text(result)


async def drained(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]


def as_text(result: object) -> str:
    """The call has had its effect, so no odd result may make it look failed."""
    try:
        return result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode()
    except ValueError:
        return repr(result)
