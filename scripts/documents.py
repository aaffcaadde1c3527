"""The documents server, as the other scripts call it. `JEVEX` names the binary."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

JEVEX = os.environ.get("JEVEX", str(Path(__file__).parent / "jevex"))


@contextmanager
def serve(folder: Path, *flags: str) -> Iterator[Callable[[str, dict[str, str]], str]]:
    """Gives a function that calls a tool and returns its text."""
    command = [JEVEX, "server", "documents", "--documents", str(folder), *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:

        def ask(method: str, params: dict[str, Any]) -> Any:
            assert server.stdin and server.stdout
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "script", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        yield lambda tool, arguments: ask("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]
