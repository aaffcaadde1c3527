#!/usr/bin/env python3
"""Sends labelled conversations from standard input through a running `jevex route serve`, and scores its routes."""

import argparse
import json
import os
import random
import statistics
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

Tool = dict[str, Any]


def without_families(tools: list[Tool]) -> list[Tool]:
    """Leaves out the opening that the tools of each `group` share."""
    bare = []
    for tool in tools:
        shared = os.path.commonprefix([it["description"] for it in tools if it["group"] == tool["group"]])
        bare.append(tool | {"description": tool["description"][shared.rfind(" ") + 1 :]})
    return bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("tools", type=Path)
    parser.add_argument("--size", type=int, help="offer this many tools: those that are needed, and others at random")
    parser.add_argument("--others", type=Path, nargs="*", default=[], help="files of BFCL, to fill a larger size")
    parser.add_argument("--no-families", action="store_true")
    arguments, shuffler = parser.parse_args(), random.Random(1)
    tools = json.loads(arguments.tools.read_text(encoding="utf-8"))
    tools = without_families(tools) if arguments.no_families else tools
    lines = [line for file in arguments.others for line in file.read_text(encoding="utf-8").splitlines()]
    others = list({it["name"]: it for line in lines for it in json.loads(line)["function"]}.values())
    complete, dropped, seconds = 0, [], []
    for conversation in map(json.loads, filter(str.strip, sys.stdin)):
        needed, offered = {name for turn in conversation["turns"] for name in turn["required"]}, tools
        if arguments.size:
            rest = [it for it in tools if it["name"] not in needed]
            shuffler.shuffle(rest)
            offered = ([it for it in tools if it["name"] in needed] + rest + others)[: arguments.size]
        for turn in conversation["turns"]:
            body = {"request": turn["request"], "tools": offered, "conversation_id": conversation["id"]}
            began = time.monotonic()
            with urllib.request.urlopen(f"{arguments.address}/v1/route-tools", json.dumps(body).encode()) as reply:
                route = json.load(reply)
            seconds.append(time.monotonic() - began)
            if route["status"] != "ok":
                sys.exit(f"No decision was made: {route['detail']}")
            complete += not set(turn["required"]) & set(route["dropped"])
            dropped.append(len(route["dropped"]) / len(offered))
    print(
        f"{complete} of {len(dropped)} turns keep every needed tool, and {statistics.mean(dropped):.0%} of the tools "
        f"are dropped. The median turn takes {statistics.median(seconds):.3f} s."
    )


if __name__ == "__main__":
    main()
