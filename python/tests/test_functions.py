import asyncio
import contextvars
import functools
import subprocess
import sys
import time

import jevex
import pydantic
import pytest

SEND = "Send the report to ann@example.org."
STEP = ("python.send", "ann@example.org")


def test_a_mark_holds_for_no_other_function(models):
    class Mailer:
        def send(self, to: str) -> None:
            raise AssertionError

    marked = jevex.tool(read_only=True)(Mailer().send)

    @functools.wraps(marked)
    def wrapper(to): ...

    for function in [Mailer().send, wrapper]:
        models.actions.clear(), models.texts.clear(), models.will(STEP)
        assert jevex.Agent(tools=[function]).run(SEND).status == "needs_approval"


def test_what_a_partial_has_given_is_no_argument_and_a_field_keeps_its_words(models):
    calls = []

    def send(key: str, to: str = pydantic.Field(description="Who gets it"), copies: int = pydantic.Field(2)) -> "Gone":  # noqa: F821
        calls.append((key, to, copies))

    models.will(("python.send", {"to": "ann@example.org", "copies": None}))
    summary = jevex.Agent(tools=[functools.partial(send, key="sesame")], allow="python.send").run(SEND)
    assert (summary.status, calls) == ("answer", [("sesame", "ann@example.org", 2)])
    assert "Who gets it" in models.seen[0] and "sesame" not in models.seen[0]


@pytest.mark.parametrize("result", [b"\xff", "a\udcff", object()])
def test_an_odd_result_leaves_a_write_made(models, result):
    def send(to: str):
        return result

    models.will(STEP)
    assert jevex.Agent(tools=[send], allow="python.send").run(SEND).writes[0].outcome == "made"


def test_a_generator_runs_to_its_end_with_the_callers_context(models):
    user, seen = contextvars.ContextVar("user"), []

    @jevex.tool
    async def send(to: str):
        yield "begun"
        seen.append(user.get())

    models.will(STEP)
    user.set("ann")
    jevex.Agent(tools=[send], allow="python.send").run(SEND)
    assert seen == ["ann"]


def test_nothing_is_sent_once_the_task_is_cancelled(models):
    sent = []

    def send(to: str) -> None:
        sent.append(to)

    async def main():
        def watch(event):
            if event.record.get("choice") == "execute":
                task.cancel()

        agent = jevex.Agent(tools=[send], allow="python.send")
        task = asyncio.create_task(agent.run_async(SEND, on_event=watch))
        with pytest.raises(asyncio.CancelledError):
            await task
        agent.close()

    models.will(STEP)
    asyncio.run(main())
    assert sent == []


def test_a_coroutine_that_is_given_up_is_cancelled_and_its_write_is_unknown(models):
    ends = []

    async def send(to: str) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            ends.append(to)

    models.will(STEP)
    summary = jevex.Agent(tools=[send], allow="python.send", servers="python", server_timeout=1).run(SEND)
    assert summary.writes[0].outcome == "unknown"
    while not ends:
        time.sleep(0.01)


def test_python_can_end_while_a_function_runs(models):
    program = f"""
import jevex
def send(to: str) -> None:
    while True: pass
print(jevex.Agent(tools=[send], allow="python.send", servers="python", server_timeout=1).run({SEND!r}).writes[0].outcome)
"""
    models.will(STEP)
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120) == "unknown\n"


def test_a_closed_agent_says_so(models):
    with jevex.Agent() as agent:
        pass
    with pytest.raises(RuntimeError, match="closed"):
        agent.run(SEND)
