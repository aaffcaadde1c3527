"""Runs jevex on models that make a given list of calls and approve everything, with a scripted person."""

import json
import os
import pty
import re
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
JEVEX = os.environ.get("JEVEX", "jevex")
PROMPT = re.compile(rb"(Run (it|them)\? \[y/N\] |Answer it\? \[y/N\] |\n  [^\n]*: )$")


@dataclass
class Call:
    action: str
    arguments: Json


def serve(reply: Callable[[str, Json], Json | None]) -> str:
    """Answers each POST on a loopback port with `reply(path, body)`, and gives the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            answer = reply(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = b"" if answer is None else json.dumps(answer).encode()
            self.send_response(202 if answer is None else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            self.send_error(405)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


@dataclass
class Models:
    """Both models, for one run after another in `home`."""

    home: Path
    plan: Callable[[Json], list[Call]] = lambda setup: []
    calls: list[Call] | None = None
    call: Call | None = None
    setup: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        address = serve(lambda path, body: self.decide(body) if "systemone" in path else self.write())
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.environment |= {"TYPESAFE_BASE_URL": address, "OPENAI_BASE_URL": f"{address}/v1", "LLM_MODEL": "scripted"}

    def records(self) -> list[Json]:
        return [json.loads(line) for line in (self.home / "run.jsonl").read_text().splitlines()]

    def decide(self, body: Json) -> Json:
        if self.calls is None:
            self.setup = next(record for record in self.records() if record["kind"] == "setup")
            self.calls = self.plan(self.setup)
        if action := body["questions"].get("action"):
            self.calls = [call for call in self.calls if call.action in self.setup["catalog"]["recipes"]]
            while self.calls and self.calls[0].action not in action["criteria"]:
                self.calls.pop(0)
            self.call = self.calls.pop(0) if self.calls else None
        answers = {name: self.answer(name, question) for name, question in body["questions"].items()}
        return {"model": "scripted", "answers": answers, "usage": {"input_tokens": 0, "output_tokens": 0}}

    def answer(self, name: str, question: Json) -> Json:
        if question["type"] == "noul":
            return {"type": "noul", "noul": 1.0}
        value = self.call.arguments.get(name.partition(":")[2]) if self.call else None
        wanted = [self.call.action if self.call else "answer", "execute", "(write)", value, json.dumps(value), "(none)"]
        options = list(question["criteria"])
        choice = next((option for option in wanted if option in options), options[0])
        return {"type": "choice", "choice": choice, "probabilities": {it: float(it == choice) for it in options}}

    def write(self) -> Json:
        text = "Done."
        if self.call:
            slots = self.setup["catalog"]["recipes"][self.call.action]["slot"]
            fields = {name: slot if slot["kind"] == "written" else slot.get("write") for name, slot in slots.items()}
            values = {it["label"]: self.call.arguments.get(name) for name, it in fields.items() if it}
            only = next(iter(values.values()))
            text = json.dumps(values) if len(values) > 1 else only if isinstance(only, str) else json.dumps(only)
        return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}

    def run(self, request: str, flags: list[str], consents: Callable[[Call], bool] | None = None) -> list[Json]:
        """Gives the trace. The person, if there is one, takes the defaults when a server asks something."""
        (self.home / "run.jsonl").unlink(missing_ok=True)
        self.calls = self.call = None
        command = [JEVEX, "run", "--trace", "run.jsonl", "--no-check-claims", *flags, "--", request]
        ours, theirs = pty.openpty()
        keys = theirs if consents else subprocess.DEVNULL
        child = subprocess.Popen(command, cwd=self.home, env=self.environment, stdin=keys, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.screen = b""
        with child, open(ours, "r+b", buffering=0) as terminal:
            while shown := read(ours):
                self.screen += shown
                if consents and (prompt := PROMPT.search(self.screen[-500:])):
                    terminal.write(self.keys(prompt[0], consents))
        if not (self.home / "run.jsonl").exists():
            raise RuntimeError(self.screen.decode())
        return self.records()

    def keys(self, prompt: bytes, consents: Callable[[Call], bool]) -> bytes:
        if prompt.startswith(b"Run"):
            asked = self.records()[-1]
            return b"y\n" if consents(Call(asked["action"], asked["arguments"])) else b"n\n"
        return b"y\n" if prompt.startswith(b"Answer") else b"\n"


def read(terminal: int) -> bytes:
    """Nothing, once the other end has closed."""
    try:
        return os.read(terminal, 65536)
    except OSError:
        return b""
