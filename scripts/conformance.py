"""Plays a user of jevex for the MCP conformance suite, which gives the server's address as the last argument.

It has scripted models call each tool once, and logs in whenever a run says to.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scripted import JEVEX, Call, Json, Models

# A user gives up on a server that wants one login after another.
MAX_LOGINS = 3
# The address that the suite expects of a client that names itself by a document.
METADATA = "https://conformance-test.local/client-metadata.json"
SAMPLES = {"string": "sample", "number": 2, "integer": 2, "boolean": True, "array": [], "object": {}}


def sample(schema: Json) -> Any:
    kind = schema.get("type")
    return schema.get("enum", [SAMPLES.get(kind if isinstance(kind, str) else "string")])[0]


def each_tool(setup: Json) -> list[Call]:
    calls, tools = [], setup["servers"]["remote"]["tools"]
    for tool in tools:
        properties = tool["schema"].get("properties", {})
        required = {name: sample(properties.get(name, {})) for name in tool["schema"].get("required", [])}
        # A tool that takes a schema gets another tool's, as jevex has kept it.
        if "schema" in required:
            required["schema"] = next(other["schema"] for other in tools if other is not tool)
        calls.append(Call(f"remote.{tool['name']}", required))
    return calls


def main(home: Path) -> int:
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {"clientId": context.get("client_id"), "clientSecret": context.get("client_secret")}
    entry = {"url": sys.argv[-1], "oauth": oauth | {"clientMetadataUrl": METADATA}}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"remote": entry}}))
    asked = [Call(f"remote.{it['name']}", it["arguments"]) for it in context.get("toolCalls", [])]
    models = Models(home, (lambda setup: asked.copy()) if asked else each_tool)
    request = f"Call each tool. {json.dumps(context.get('toolCalls', ''), ensure_ascii=False)}"
    flags = ["--mcp-config", "mcp.json", "--servers", "remote", "--auto-recipes", "--max-steps", "40"]
    for logins in range(MAX_LOGINS + 1):
        trace = models.run(request, flags, lambda call: True)
        print(models.screen.decode(), file=sys.stderr)
        if b"jevex login remote" not in models.screen:
            return int(trace[-1]["status"] == "error")
        login = [JEVEX, "login", "remote", "--mcp-config", "mcp.json"]
        browser = {"BROWSER": "curl --silent --location --output /dev/null"}
        if logins == MAX_LOGINS or subprocess.call(login, cwd=home, env=models.environment | browser):
            break
    return 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
