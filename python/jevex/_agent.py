"""Models, servers and limits, set up as the command sets them up."""

import json
from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, Literal, Self, Unpack

from . import _native
from ._calls import Calls
from ._command import PROGRAM, flags
from ._records import Json, Summary
from ._session import Callbacks, Session

Path = str | PathLike[str]
Texts = str | Iterable[str]


class Agent:
    """Runs requests. Each setting is the command's flag of that name, and keys come from the same variables."""

    def __init__(
        self,
        *,
        documents: Path | None = None,
        files: Path | Iterable[Path] = (),
        tools: Iterable[Callable[..., Any]] = (),
        instructions: Texts = (),
        schema: Json | None = None,
        mcp_config: Path | Iterable[Path] = (),
        catalog: Path | None = None,
        auto_recipes: bool = False,
        servers: Texts = (),
        allow: Texts = (),
        deny: Texts = (),
        read: Texts = (),
        dry_run: bool = False,
        check_claims: bool | None = None,
        max_steps: int | None = None,
        min_confidence: float | None = None,
        timeout: float | None = None,
        server_timeout: float | None = None,
        decider: Literal["jev", "openai", "local"] | None = None,
        writer: Literal["openai", "local"] | None = None,
        model: Path | None = None,
        search_model: Path | None = None,
        config: Path | None = None,
    ) -> None:
        words = flags(documents=documents, file=files, instructions=instructions, config=config)
        words += flags(mcp_config=mcp_config, catalog=catalog, auto_recipes=auto_recipes, servers=servers)
        words += flags(allow=allow, deny=deny, read=read, dry_run=dry_run)
        words += flags(check_claims=check_claims, no_check_claims=check_claims is False)
        words += flags(max_steps=max_steps, min_confidence=min_confidence)
        words += flags(timeout=timeout, server_timeout=server_timeout)
        words += flags(decider=decider, writer=writer, model=model, search_model=search_model)
        self._calls, shape = Calls(tools), None if schema is None else json.dumps(schema)
        self._native = _native.Agent(words, PROGRAM, shape, self._calls.definitions(), self._calls.start)

    def run(self, request: str, *, trace: Path | None = None, **callbacks: Unpack[Callbacks]) -> Summary:
        """Runs one request. A stop or a model's failure is a summary too, so look at its status."""
        with self.session(trace=trace, **callbacks) as session:
            return session.ask(request)

    async def run_async(self, request: str, *, trace: Path | None = None, **callbacks: Unpack[Callbacks]) -> Summary:
        with self.session(trace=trace, **callbacks) as session:
            return await session.ask_async(request)

    def session(self, *, trace: Path | None = None, **callbacks: Unpack[Callbacks]) -> Session:
        """A new conversation, which keeps its trace in a new file if one is named."""
        checked = check(callbacks)
        return Session(self._native.session(trace), self._calls, checked)

    def restore(self, trace: Path, **callbacks: Unpack[Callbacks]) -> Session:
        """The conversation that a trace holds, to go on with under this agent's models and policy."""
        checked = check(callbacks)
        return Session(self._native.restore(trace), self._calls, checked)

    def close(self) -> None:
        """Stops the servers, and waits until their processes are gone."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check(callbacks: Callbacks) -> Callbacks:
    for name, callback in callbacks.items():
        if name not in Callbacks.__annotations__:
            raise TypeError(f"there is no callback `{name}`; choose among {', '.join(Callbacks.__annotations__)}")
        if not callable(callback):
            raise TypeError(f"`{name}` must be a function, and is {callback!r}")
    return callbacks
