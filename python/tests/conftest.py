"""Scripted models on a loopback port, which make given calls and approve everything."""

import json
import sys
import threading
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))
from scripted import serve


class Models:
    def __init__(self):
        self.actions, self.texts, self.seen = [], [], []
        self.asked, self.may_reply = threading.Event(), threading.Event()
        self.may_reply.set()

    def will(self, *steps, answer="Done."):
        """Each step is an action, and what the writer then writes."""
        self.actions += [step[0] for step in steps] + ["answer"]
        self.texts += [text if isinstance(text, str) else json.dumps(text) for step in steps for text in step[1:]]
        self.texts.append(answer)

    def reply(self, path, body):
        self.asked.set()
        self.may_reply.wait()
        if "systemone" not in path:
            self.seen.append(json.dumps(body))
            return {"choices": [{"message": {"content": self.texts.pop(0)}, "finish_reason": "stop"}]}
        answers = {name: self.answer(name, question, body) for name, question in body["questions"].items()}
        return {"model": "scripted", "answers": answers, "usage": {"input_tokens": 0, "output_tokens": 0}}

    def answer(self, name, question, body):
        if question["type"] == "noul":
            return {"type": "noul", "noul": 0.01 if "draw_picture" in json.dumps(question) else 1.0}
        options = list(question["criteria"])
        wanted = (
            [self.actions.pop(0) if self.actions else "unsupported"] if name == "action" else ["execute", "(write)"]
        )
        choice = next((option for option in wanted if option in options), options[0])
        return {"type": "choice", "choice": choice, "probabilities": {it: float(it == choice) for it in options}}


@pytest.fixture
def models(monkeypatch, tmp_path):
    models = Models()
    address = serve(models.reply)
    for name in ["TYPESAFE_API_KEY", "OPENAI_API_KEY", "JEVEX_DECIDER", "XDG_CONFIG_HOME", "XDG_STATE_HOME"]:
        monkeypatch.delenv(name, raising=False)
    variables = {"TYPESAFE_BASE_URL": address, "OPENAI_BASE_URL": f"{address}/v1", "LLM_MODEL": "scripted"}
    for name, value in (variables | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield models
    models.may_reply.set()
