"""Which of another agent's tools a turn may need, in this process or from `jevex route serve`."""

import asyncio
import json
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from http.client import HTTPException
from os import PathLike
from typing import Any, Literal, TypedDict, Unpack
from urllib.error import HTTPError

from . import _native
from ._command import flags
from ._records import Json

Mode = Literal["enforce", "shadow"]
Definitions = Iterable[Mapping[str, Any]]


class Turn(TypedDict, total=False):
    turn_id: str
    conversation_id: str
    mode: Mode
    threshold: float


@dataclass(frozen=True)
class RoutingResult:
    """The tools to send. In shadow mode they are all there, and the counts say what would have gone."""

    tools: list[Json]
    original_count: int
    selected_count: int
    dropped: list[str]
    status: Literal["ok", "fail_open", "empty", "unroutable"]
    mode: Mode
    latency_ms: int
    cached: bool
    original_schema_bytes: int
    selected_schema_bytes: int
    reduction_percent: float
    probabilities: dict[str, float] = field(default_factory=dict)
    widened: bool = False
    cause: str | None = None
    detail: str | None = None

    @classmethod
    def _of(cls, reply: str | bytes) -> "RoutingResult":
        found = json.loads(reply)
        return cls(**{it.name: found[it.name] for it in fields(cls) if it.name in found})

    def as_dict(self) -> Json:
        return dict(vars(self))


class Routes(ABC):
    def route_sync(self, request: str, tools: Definitions, **turn: Unpack[Turn]) -> RoutingResult:
        """On any doubt every tool stays. Only a request that is not valid raises, as a ValueError."""
        if unknown := turn.keys() - Turn.__annotations__.keys():
            raise TypeError(f"there is no argument `{min(unknown)}`; choose among {', '.join(Turn.__annotations__)}")
        return self._answer({"request": request, "tools": [dict(it) for it in tools], **turn})

    async def route(self, request: str, tools: Definitions, **turn: Unpack[Turn]) -> RoutingResult:
        return await asyncio.to_thread(self.route_sync, request, tools, **turn)

    @abstractmethod
    def _answer(self, body: Json) -> RoutingResult: ...


class Router(Routes):
    """Routes in this process: on Jev if it has a key or an address, and otherwise on embeddings."""

    def __init__(
        self,
        *,
        mode: Mode = "enforce",
        threshold: float | None = None,
        timeout_ms: int | None = None,
        keep: str | Iterable[str] = (),
        decider: Literal["jev", "openai", "embeddings"] | None = None,
        search_model: str | PathLike[str] | None = None,
        catalog: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        log: str | PathLike[str] | None = None,
    ) -> None:
        words = flags(threshold=threshold, jev_timeout_ms=timeout_ms, keep=keep, decider=decider)
        words += flags(search_model=search_model, catalog=catalog, config=config, log=log)
        self._mode, self._native = mode, _native.Router(words)

    def _answer(self, body: Json) -> RoutingResult:
        return RoutingResult._of(self._native.route(compact({"mode": self._mode} | body)))


class RouterClient(Routes):
    """Asks a running service, and keeps every tool if that fails."""

    def __init__(self, base_url: str, *, token: str | None = None, timeout: float = 5.0) -> None:
        if not base_url.startswith(("http://", "https://")):
            raise ValueError("base_url must begin with http:// or https://")
        if token and not (token.isascii() and token.strip().isprintable()):
            raise ValueError("the token holds a character that no header can carry")
        self._url, self._token, self._timeout = base_url.rstrip("/") + "/v1/route-tools", token, timeout

    def _answer(self, body: Json) -> RoutingResult:
        request = urllib.request.Request(self._url, compact(body).encode(), {"Content-Type": "application/json"})
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token.strip()}")
        try:
            with urllib.request.urlopen(request, timeout=self._timeout) as reply:
                return RoutingResult._of(reply.read())
        except (OSError, HTTPException, ValueError, TypeError) as error:
            if isinstance(error, HTTPError) and error.code == 422:
                raise ValueError(error.read().decode(errors="replace")) from None
            return kept_whole(body, f"the service failed: {error}")


def kept_whole(body: Json, detail: str) -> RoutingResult:
    tools, size = body["tools"], len(compact(body["tools"]).encode())
    return RoutingResult(
        tools=tools,
        original_count=len(tools),
        selected_count=len(tools),
        dropped=[],
        status="fail_open",
        mode=body.get("mode", "enforce"),
        latency_ms=0,
        cached=False,
        original_schema_bytes=size,
        selected_schema_bytes=size,
        reduction_percent=0.0,
        cause="decider_error",
        detail=detail,
    )


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class CodexAdapter:
    """Routes the `dynamicTools` of a new thread of Codex's app-server, which keeps them for that whole thread."""

    def __init__(self, router: Router | RouterClient) -> None:
        self._router = router

    async def thread_start_params(
        self, request: str, dynamic_tools: Definitions, *, base: Mapping[str, Any] | None = None, **turn: Unpack[Turn]
    ) -> tuple[Json, RoutingResult]:
        routed = await self._router.route(request, dynamic_tools, **turn)
        return {**(base or {}), "dynamicTools": routed.tools}, routed

    @staticmethod
    def initialize_capabilities(base: Mapping[str, Any] | None = None) -> Json:
        """Codex takes dynamic tools only from a client that asks for its experimental API."""
        return {**(base or {}), "experimentalApi": True}
