"""An agent runtime in which a decision model picks every action, and an LLM only writes values and prose."""

from ._agent import Agent
from ._records import Citation, Error, Event, Held, Inquiry, Status, Summary, Write
from ._routing import CodexAdapter, Router, RouterClient, RoutingResult
from ._session import Session
from ._tools import tool

__all__ = [
    "Agent",
    "Citation",
    "CodexAdapter",
    "Error",
    "Event",
    "Held",
    "Inquiry",
    "Router",
    "RouterClient",
    "RoutingResult",
    "Session",
    "Status",
    "Summary",
    "Write",
    "tool",
]
