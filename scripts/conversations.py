#!/usr/bin/env python3
"""Sends labelled conversations through a running `jevex route serve`, and scores its routes.

scripts/conversations.py http://127.0.0.1:8080 TOOLS.json < CONVERSATIONS.jsonl
"""

import json
import sys
import urllib.request
from pathlib import Path


def main(address: str, tools_file: str) -> None:
    tools = json.loads(Path(tools_file).read_text(encoding="utf-8"))
    turns = complete = dropped = 0
    for conversation in map(json.loads, filter(str.strip, sys.stdin)):
        for turn in conversation["turns"]:
            body = {"request": turn["request"], "tools": tools, "conversation_id": conversation["id"]}
            with urllib.request.urlopen(f"{address}/v1/route-tools", json.dumps(body).encode()) as reply:
                route = json.load(reply)
            if route["status"] != "ok":
                sys.exit(f"No route for {conversation['id']}: {route['detail']}")
            lost = [name for name in turn["required"] if name in route["dropped"]]
            turns, complete, dropped = turns + 1, complete + (not lost), dropped + len(route["dropped"])
            print(conversation["id"], f"{route['selected_count']} kept in {route['latency_ms']} ms", *lost, flush=True)
    print(f"{complete} of {turns} turns keep every needed tool; {dropped / turns / len(tools):.1%} of the tools go")


if __name__ == "__main__":
    main(*sys.argv[1:])
