"""What a run gives back, and what it shows on the way."""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Status = Literal[
    "answer",
    "clarify",
    "unsupported",
    "uncertain",
    "stalled",
    "limit",
    "ungrounded",
    "needs_approval",
    "unfinished",
    "error",
    "interrupted",
]


class Error(Exception):
    """A fault that is found before anything has happened. Any later ending is a `Summary`."""

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Citation:
    """A place that an answer rests on."""

    source: str
    place: str | None


@dataclass(frozen=True)
class Write:
    """A call that changes something, and what became of it."""

    action: str
    arguments: Json
    outcome: Literal["made", "failed", "declined", "held", "unknown"]


@dataclass(frozen=True)
class Summary:
    """How a run ended. `response` is an answer only if `status` is "answer"."""

    status: Status
    response: str
    reason: str | None
    data: Any
    sources: list[str]
    evidence: list[Citation]
    read_in_part: list[str]
    writes: list[Write]
    _record: Json = field(repr=False)

    @classmethod
    def _of(cls, record: Json) -> "Summary":
        return cls(
            status=record["status"],
            response=record["response"],
            reason=record.get("reason"),
            data=record.get("data"),
            sources=record["sources"],
            evidence=[Citation(**it) for it in record["evidence"]],
            read_in_part=record.get("read_in_part", []),
            writes=[Write(**it) for it in record["writes"]],
            _record=record,
        )

    def as_dict(self) -> Json:
        """All of it, with the models and their tokens, as `jevex --json` prints it."""
        return dict(self._record)


@dataclass(frozen=True)
class Event:
    """One record of a trace. `line` says it in words, and is None for bookkeeping."""

    kind: str
    line: str | None
    record: Json = field(repr=False)


@dataclass(frozen=True)
class Held:
    """A call that may not run unattended. It prints as the lines that a person should judge."""

    action: str
    arguments: Json
    outside: list[str]
    """The arguments whose values are not the user's own."""
    calls: list[tuple[str, Json]]
    """For a set, the name and the arguments of each call. One consent covers them all."""
    reason: str
    diff: str | None
    settings: str | None
    """The lines of a settings file that would have let it run."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Inquiry:
    """A server's question to the user, with the JSON Schema of its answer."""

    server: str
    message: str
    schema: Json
