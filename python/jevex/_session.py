"""One conversation, plain or async."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Self, TypedDict

from . import _native
from ._calls import Calls
from ._records import Event, Held, Inquiry, Json, Summary
from ._waiting import Caller, on_thread


class Callbacks(TypedDict, total=False):
    on_event: Callable[[Event], object]
    consent: Callable[[Held], bool | None | Awaitable[bool | None]]
    on_inquiry: Callable[[Inquiry], Json | None | Awaitable[Json | None]]


class Listener:
    """Hands what one call of a session reports to the callbacks, on the caller's thread or loop."""

    def __init__(self, callbacks: Callbacks, caller: Caller, calls: Calls) -> None:
        self.callbacks, self.caller, self.calls = callbacks, caller, calls

    def __call__(self, kind: str, text: str) -> str:
        reply, fields = None, json.loads(text)
        if kind == "event":
            self.calls.note(self.caller, fields["record"])
        if kind == "event" and "on_event" in self.callbacks:
            # A cancelled run still reports its last records.
            self.call(self.callbacks["on_event"], Event(**fields), lambda: self.caller.has_left)
        if kind == "consent" and "consent" in self.callbacks:
            fields["calls"] = [tuple(call) for call in fields["calls"]]
            reply = self.call(self.callbacks["consent"], Held(**fields), self.caller.is_gone)
            # A typed "no" would count as true.
            if reply is not None and not isinstance(reply, bool):
                raise TypeError(f"`consent` must give True, False or None, and gave {reply!r}")
        if kind == "inquiry" and "on_inquiry" in self.callbacks:
            reply = self.call(self.callbacks["on_inquiry"], Inquiry(**fields), self.caller.is_gone)
        if self.caller.is_gone():
            raise CancelledError
        return json.dumps(reply)

    def call(self, callback: Callable[[Any], Any], argument: object, is_unwanted: Callable[[], bool]) -> Any:
        async def on_loop() -> Any:
            reply = callback(argument)
            return await reply if inspect.isawaitable(reply) else reply

        reply = on_loop() if self.caller.task else callback(argument)
        return self.caller.finish(reply, is_unwanted) if inspect.isawaitable(reply) else reply


class Session:
    """Each call goes on to the run's next ending. It can go on after Ctrl-C or a cancelled task too."""

    def __init__(self, native: _native.Session, calls: Calls, callbacks: Callbacks) -> None:
        self._native, self._calls, self._callbacks = native, calls, callbacks

    def ask(self, words: str) -> Summary:
        """Takes the first request, a reply to a question, or another request."""
        return self._go_on(words, Caller())

    def resume(self) -> Summary:
        """Goes on without new words: after an interruption, a limit, or a call that waits for consent."""
        return self._go_on(None, Caller())

    async def ask_async(self, words: str) -> Summary:
        return await self._go_on_async(words)

    async def resume_async(self) -> Summary:
        return await self._go_on_async(None)

    def close(self) -> None:
        """Unlocks its trace."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _go_on(self, words: str | None, caller: Caller) -> Summary:
        with self._calls.serving(caller):
            return Summary._of(json.loads(self._native.go_on(words, Listener(self._callbacks, caller, self._calls))))

    async def _go_on_async(self, words: str | None) -> Summary:
        caller = Caller(asyncio.current_task())
        work = asyncio.wrap_future(on_thread(lambda: self._go_on(words, caller), caller.context))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            # The run must have ended before the caller goes on.
            while not work.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([work])
            if not work.cancelled():
                work.exception()
            raise
