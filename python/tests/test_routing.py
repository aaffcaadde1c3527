import asyncio
import re
import subprocess
import sys

import jevex
import pytest

TOOLS = [{"name": "find_train", "description": "Find a train"}, {"name": "draw_picture", "description": "Draw"}]
REQUEST = "When is the next train?"


def test_a_router_keeps_what_a_turn_needs_and_decides_it_once(models):
    router = jevex.Router()
    first, second = (
        router.route_sync(REQUEST, TOOLS, turn_id="1"),
        asyncio.run(router.route(REQUEST, TOOLS, turn_id="1")),
    )
    assert (first.tools, first.dropped, first.cached) == (TOOLS[:1], ["draw_picture"], False)
    assert second.cached and second.as_dict()["reduction_percent"] == 50
    assert jevex.Router(mode="shadow").route_sync(REQUEST, TOOLS).tools == TOOLS
    assert jevex.Router(keep="draw_*").route_sync(REQUEST, TOOLS).tools == TOOLS


def test_a_slow_decider_keeps_every_tool_and_a_bad_request_raises(models):
    models.may_reply.clear()
    router = jevex.Router(timeout_ms=20)
    routed = router.route_sync(REQUEST, TOOLS)
    assert (routed.tools, routed.status, routed.cause) == (TOOLS, "fail_open", "timeout")
    with pytest.raises(ValueError, match="empty"):
        router.route_sync("", TOOLS)


def test_the_client_asks_the_service_and_keeps_every_tool_when_that_fails(models, monkeypatch):
    monkeypatch.setenv("JEVEX_ROUTE_TOKEN", "open-sesame")
    command = [sys.executable, "-m", "jevex", "route", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            address = re.search(r"http://[\d.:]+", service.stderr.readline())[0]
            client = jevex.RouterClient(address, token="open-sesame")
            assert client.route_sync(REQUEST, TOOLS).tools == TOOLS[:1]
            refused = jevex.RouterClient(address, token="wrong").route_sync(REQUEST, TOOLS)
            assert refused.tools == TOOLS and "401" in refused.detail
        finally:
            service.terminate()
    assert client.route_sync(REQUEST, TOOLS).status == "fail_open"


def test_a_codex_thread_starts_with_the_kept_tools(models):
    adapter = jevex.CodexAdapter(jevex.Router())
    params, _ = asyncio.run(adapter.thread_start_params(REQUEST, TOOLS, base={"model": "m"}))
    assert params == {"model": "m", "dynamicTools": TOOLS[:1]}
