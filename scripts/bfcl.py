#!/usr/bin/env python3
"""Scores jevex on a part of the Berkeley Function Calling Leaderboard, through its real loop.

    scripts/bfcl.py DATA/BFCL_v4_multiple.json --out DIR [any flags of `jevex eval`]

Each case becomes an MCP server with that case's functions, whose recipes are drafted. The functions
make no claims about their risk, so a dry run stops each arm at its first approved call.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = Any
TYPES = {"dict": "object", "float": "number", "tuple": "array"}
SERVER = "api"


def json_schema(schema: Json) -> Json:
    """BFCL names its types as Python does."""
    result = dict(schema)
    if result.get("type") == "any":
        del result["type"]
    elif "type" in result:
        result["type"] = TYPES.get(result["type"], result["type"])
    if "items" in result:
        result["items"] = json_schema(result["items"])
    if "properties" in result:
        result["properties"] = {name: json_schema(part) for name, part in result["properties"].items()}
    return result


def serve(functions: Json) -> None:
    tools = [
        {"name": f["name"], "description": f["description"], "inputSchema": json_schema(f["parameters"])}
        for f in functions
    ]
    greeting = {"capabilities": {"tools": {}}, "serverInfo": {"name": SERVER, "version": "1"}}
    results = {"initialize": {"protocolVersion": "2025-06-18", **greeting}, "tools/list": {"tools": tools}}
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}), flush=True)


def plain(value: Json) -> Json:
    """BFCL compares text without its case, spaces and light punctuation."""
    return re.sub(r"[ ,./\-_*^]", "", value).lower().replace("'", '"') if isinstance(value, str) else value


def record_matches(record: Json, accepted: Json) -> bool:
    if not isinstance(record, dict) or not isinstance(accepted, dict):
        return False
    given = all(plain(value) in map(plain, accepted.get(key, [])) for key, value in record.items())
    return given and all(key in record or "" in values for key, values in accepted.items())


def type_fits(value: Json, schema: Json, accepted: Json) -> bool:
    """A value has its declared type, or that of the first accepted answer."""
    python_types = {"integer": int, "float": float, "boolean": bool, "array": list, "tuple": list, "dict": dict}
    usual = next((type(answer) for answer in accepted if answer != ""), None)
    if type(value) not in (python_types.get(schema.get("type"), str), usual):
        return False
    if isinstance(value, list) and "items" in schema:
        lists = (answer if isinstance(answer, list) else None for answer in accepted)
        return any(one is None or all(type_fits(item, schema["items"], one) for item in value) for one in lists)
    return True


def value_matches(value: Json, schema: Json, accepted: Json) -> bool:
    if schema.get("type") == "float" and type(value) is int:
        value = float(value)
    if not type_fits(value, schema, accepted):
        return False
    if isinstance(value, dict):
        return any(record_matches(value, answer) for answer in accepted)
    if isinstance(value, list):
        lists = [answer for answer in accepted if isinstance(answer, list | str) and len(answer) == len(value)]
        if schema.get("items", {}).get("type") == "dict":
            return any(all(map(record_matches, value, answer)) for answer in lists)
        return any(list(map(plain, value)) == list(map(plain, answer)) for answer in lists)
    return plain(value) in map(plain, accepted)


def fault(call: Json, case: Json, truth: Json) -> str | None:
    """Why a case is missed. Without a `truth`, any call is a miss."""
    if truth is None or call is None:
        return None if truth is call else "no call" if call is None else f"called {call['action']}"
    [(name, accepted)] = truth[0].items()
    if call["action"] != f"{SERVER}.{name}":
        return f"called {call['action']}, not {name}"
    schemas = next(f for f in case["function"] if f["name"] == name)["parameters"]["properties"]
    arguments = call["arguments"]
    for key, value in arguments.items():
        if key not in schemas or key not in accepted or not value_matches(value, schemas[key], accepted[key]):
            return f"{key}={json.dumps(value)}, not {json.dumps(accepted.get(key))}"
    return next(
        (f"left out {key}" for key, values in accepted.items() if key not in arguments and "" not in values), None
    )


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def write_suite(cases: dict[str, Json], data: Path, out: Path, status: list[str]) -> Path:
    (out / "servers").mkdir(parents=True, exist_ok=True)
    lines = ['labels = "BFCL v4, by the Gorilla team at UC Berkeley"']
    for name, case in cases.items():
        entry = {"command": sys.executable, "args": [os.path.abspath(__file__), str(data.resolve()), "--serve", name]}
        (out / "servers" / f"{name}.json").write_text(json.dumps({"mcpServers": {SERVER: entry}}))
        request = "\n".join(turn["content"] for turn in case["question"][0])
        keys = {
            "name": name,
            "tags": f"[{name}]",
            "request": request,
            "mcp_config": f"servers/{name}.json",
            "status": status,
        }
        lines += ["[[case]]", *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())]
    (out / "suite.toml").write_text("\n".join(lines), encoding="utf-8")
    return out / "suite.toml"


def report(cases: dict[str, Json], truths: dict[str, Json], out: Path) -> None:
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    for arm in results["arms"]:
        runs = [run for run in results["runs"] if run["arm"] == arm["arm"]]
        right = 0
        for run in runs:
            call = next((event for event in read_lines(out / run["trace"]) if event["kind"] == "consent"), None)
            miss = fault(call, cases[run["case"]], truths.get(run["case"]))
            right += miss is None
            if miss:
                print(f"{arm['arm']} {run['case']}: {miss} ({run['summary']['status']})")
        tokens = sum(
            arm[role][kind] or 0 for role in ("decider", "writer") for kind in ("input_tokens", "output_tokens")
        )
        print(f"{arm['arm']}: {right} of {len(runs)} right, on {tokens} tokens")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a BFCL file, with any answers in possible_answer/ beside it")
    parser.add_argument("--out", type=Path, default=Path("bfcl"))
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    arguments, flags = parser.parse_known_args()
    cases = {case["id"]: case for case in read_lines(arguments.data)}
    if arguments.serve:
        serve(cases[arguments.serve]["function"])
        return 0
    answers = arguments.data.parent / "possible_answer" / arguments.data.name
    wants_calls = "irrelevance" not in arguments.data.name
    truths = {line["id"]: line["ground_truth"] for line in read_lines(answers)} if wants_calls else {}
    status = ["needs_approval"] if wants_calls else ["unsupported", "clarify", "answer"]
    suite = write_suite(cases, arguments.data, arguments.out, status)
    jevex = os.environ.get("JEVEX", str(Path(__file__).with_name("jevex")))
    command: list[str | Path] = [
        jevex,
        "eval",
        suite,
        "--out",
        arguments.out,
        "--servers",
        SERVER,
        "--auto-recipes",
        "--dry-run",
        *flags,
    ]
    # Its own table says only whether a call was made, not whether that was the right one.
    failure = subprocess.call(command, stdout=subprocess.DEVNULL)
    if not failure:
        report(cases, truths, arguments.out)
    return failure


if __name__ == "__main__":
    sys.exit(main())
