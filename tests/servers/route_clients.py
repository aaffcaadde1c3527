"""Asks the routing service at an address, with a token, through SuperQode's client and the official MCP client."""

import asyncio
import sys

from mcp import ClientSession
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from superqode.jev_tools import JevToolRoutingClient

ADDRESS, TOKEN = sys.argv[1:]
TOOLS = [{"name": name, "description": "A tool."} for name in ("deploy", "slack")]


async def main():
    route = await JevToolRoutingClient(ADDRESS, token=TOKEN, timeout=60).route("use:deploy", TOOLS, turn_id="1")
    print(route.status, *(tool["name"] for tool in route.tools))
    http = create_mcp_http_client(headers={"Authorization": f"Bearer {TOKEN}"})
    async with (
        streamable_http_client(f"{ADDRESS}/mcp", http_client=http) as streams,
        ClientSession(*streams[:2]) as mcp,
    ):
        await mcp.initialize()
        result = await mcp.call_tool("route_tools", {"request": "use:slack", "tools": TOOLS})
        routed = result.model_dump(by_alias=True)["structuredContent"]
        print(routed["status"], *(tool["name"] for tool in routed["tools"]))


asyncio.run(main())
