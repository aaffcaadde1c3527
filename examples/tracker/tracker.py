"""A ticket tracker to try lists and sets on: an MCP server with 40 made-up tickets, in pages of ten.

    tracker.py FILE

It appends each closing to FILE, so deleting that file opens the tickets again.
"""

import json
import sys
from datetime import date, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]
THINGS = ["Printer", "Login page", "Invoice export", "Wi-Fi", "Calendar sync", "Backup", "Badge reader", "Search"]
TROUBLES = ["is slow", "shows an error", "needs an update", "is down on Mondays", "loses settings"]
PAGE = 10
TEXT = {"type": "string"}
TOOLS = [
    {
        "name": "list_tickets",
        "description": "List the user's tickets, ten at a time.",
        "inputSchema": {"type": "object", "properties": {"cursor": TEXT}},
    },
    {
        "name": "close_ticket",
        "description": "Close a ticket.",
        "inputSchema": {
            "type": "object",
            "properties": {"id": TEXT, "reason": {"enum": ["fixed", "stale", "duplicate"]}},
            "required": ["id", "reason"],
        },
    },
]


def tickets(closings: Path) -> list[Json]:
    closed = [json.loads(line)["id"] for line in closings.read_text().splitlines()] if closings.exists() else []
    return [
        {
            "id": f"TCK-{101 + n}",
            "title": f"{THINGS[n % 8]} {TROUBLES[n % 5]}",
            "status": "closed" if n % 8 == 3 or f"TCK-{101 + n}" in closed else "open",
            "created": str(date(2026, 10, 1) + timedelta(days=4 * (n * 7 % 40 - 17))),
        }
        for n in range(40)
    ]


def call(name: str, arguments: Json, closings: Path) -> Json:
    known = tickets(closings)
    if name == "list_tickets":
        start = int(arguments.get("cursor", 0))
        rest = str(start + PAGE) if start + PAGE < len(known) else None
        return said(json.dumps({"tickets": known[start : start + PAGE], "next_cursor": rest}))
    if not any(ticket["id"] == arguments["id"] and ticket["status"] == "open" for ticket in known):
        return said(f"There is no open ticket {arguments['id']}.") | {"isError": True}
    with closings.open("a") as file:
        print(json.dumps(arguments), file=file)
    return said("Closed.")


def said(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}


def reply(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            about = {"name": "tracker", "version": "1"}
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
        case "tools/list":
            return {"result": {"tools": TOOLS}}
        case "tools/call":
            return {"result": call(params["name"], params.get("arguments") or {}, Path(sys.argv[1]))}
    return {"error": {"code": -32601, "message": f"there is no method {method}"}}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        answer = reply(message["method"], message.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer), flush=True)
