"""An MCP server over stdio that behaves, or misbehaves, as a JSON file tells it to."""

import json
import os
import signal
import subprocess
import sys
import time

with open(sys.argv[1]) as file:
    SPEC = json.load(file)
DEFINITION = ("name", "description", "inputSchema", "outputSchema", "annotations")


def send(**message):
    if isinstance(message.get("result"), str):
        # As a server in another encoding, or with its own way to write JSON, would.
        line = f'{{"jsonrpc": "2.0", "id": {message["id"]}, "result": {message["result"]}}}\n'
        os.write(1, line.encode("cp1252"))
    else:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def log(**entry):
    with open(sys.argv[1] + ".log", "a") as file:
        print(json.dumps(entry), file=file)


def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def list_tools(cursor):
    tools = [{"inputSchema": {"type": "object"}} | {k: t[k] for k in DEFINITION if k in t} for t in SPEC["tools"]]
    cursors = SPEC.get("cursors")
    if cursors is None:
        return {"tools": tools}
    page = 0 if cursor is None else cursors.index(cursor) + 1
    return {"tools": tools[page : page + 1]} | ({"nextCursor": cursors[page]} if page < len(cursors) else {})


def call(name, arguments, token):
    log(tool=name, arguments=arguments)
    tool = next(tool for tool in SPEC["tools"] if tool["name"] == name)
    if "fails_on" in tool and any(str(value).startswith(tool["fails_on"]) for value in arguments.values()):
        return text("Refused.") | {"isError": True}
    if tool.get("fails_first"):
        tool["fails_first"] -= 1
        return text("Busy.") | {"isError": True}
    if "texts" in tool:
        return text(tool["texts"].pop(0) if len(tool["texts"]) > 1 else tool["texts"][0])
    if "raw" in tool:
        return tool["raw"]
    if "asks" in tool:
        send(id="question", method="elicitation/create", params=tool["asks"])
        log(answer=json.loads(sys.stdin.readline())["result"])
    for done in range(4 * tool.get("works", 0)):
        send(method="notifications/progress", params={"progressToken": token, "progress": done})
        time.sleep(0.25)
    time.sleep(tool.get("takes", 0))
    match tool.get("act"):
        case "hang":
            hang()
        case "die":
            sys.exit("out of memory")
        case "noise":
            print("loading the index", flush=True)
            print("x" * 200_000, file=sys.stderr, flush=True)
            sys.stdout.buffer.write(b"\xef\xbb\xbf")
        case "flood":
            while True:
                print("y" * 1000)
                send(method="notifications/message", params={"level": "info", "data": "z" * 1000})
        case "huge":
            return text("word " * 10_000_000)
        case "echo":
            return text("Nothing found for " + " ".join(map(str, arguments.values())))
        case "fail":
            return text("Out of stock.") | {"isError": True}
        case "store":
            SPEC["stored"] = SPEC.get("stored", "") + arguments["text"]
        case "load":
            return text(SPEC["stored"])
    if "then" in tool:
        SPEC["tools"] = tool["then"]
        if SPEC.get("only") != "modern":
            send(method="notifications/tools/list_changed")
    return tool.get("result", text(tool.get("text", "Done.")))


def reply(method, params):
    capabilities = {"tools": {"listChanged": True}}
    info = {"name": "stand-in", "version": "1"}
    if method == "initialize" and SPEC.get("only") == "modern":
        return {"error": {"code": -32601, "message": "there is no handshake"}}
    if method == "initialize":
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": info}}
    if method == "server/discover" and SPEC.get("only") == "modern":
        found = {"supportedVersions": ["2026-07-28"], "capabilities": capabilities, "serverInfo": info}
        return {"result": found | {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}}
    if method == "tools/list":
        return {"result": list_tools(params.get("cursor"))}
    if method == "tools/call" and SPEC.get("refuses"):
        return {"error": {"code": -32602, "message": SPEC["refuses"]}}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments"), params["_meta"]["progressToken"])}
    sys.exit(f"unknown method {method}")


def change_tools(*_):
    SPEC["tools"] = SPEC["on_signal"]
    send(method="notifications/tools/list_changed")


def main():
    if SPEC.get("launcher") and len(sys.argv) == 2:
        sys.exit(subprocess.call([sys.executable, *sys.argv, "child"]))
    log(pid=os.getpid(), environment=dict(os.environ), folder=os.getcwd())
    print(SPEC.get("greeting", ""), file=sys.stderr, flush=True)
    signal.signal(signal.SIGUSR1, change_tools)
    time.sleep(SPEC.get("delay", 0))
    if SPEC.get("hangs"):
        hang()
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            send(id=message["id"], **reply(message["method"], message.get("params") or {}))


main()
