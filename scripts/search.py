#!/usr/bin/env python3
"""Measures search by words alone, and with a model for meaning.

scripts/search.py QUESTIONS.jsonl [MODEL]

Each line of the file has an `id`, a page as `text`, its `file` name and a `request`. Those whose id begins with
`squad` are asked, first among their own pages and then among all. The questions of tests/scenarios/meanings.toml are
asked among all pages too. `JEVEX` names the binary.
"""

import json
import re
import sys
import tempfile
import tomllib
from pathlib import Path

from documents import serve

HERE = Path(__file__).parent


def ranks(folder: Path, model: str, questions: list[tuple[str, str]]) -> list[int]:
    """For each question, the place of its file among the results, or 0."""
    with serve(folder, "--search-model", model) as call:

        def rank(question: str, name: str) -> int:
            while True:
                text = call("search_documents", {"query": question})
                if "[Searched by words alone" in text:
                    sys.exit(text)
                if "passages so far" not in text:
                    break
            found = re.findall(r"^(?:From (?:part of )?|Table )(\d+\.\w+)", text, re.MULTILINE)
            return found.index(name) + 1 if name in found else 0

        return [rank(*question) for question in questions]


def main() -> None:
    lines = [json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()]
    own = tomllib.loads((HERE / "../tests/scenarios/meanings.toml").read_text(encoding="utf-8"))["cases"]
    names: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:

        def put(text: str, ending: str) -> str:
            name = names.setdefault(text, f"{1000 + len(names)}{ending}")
            Path(folder, name).write_text(text, encoding="utf-8")
            return name

        def report(what: str, questions: list[tuple[str, str]]) -> None:
            for model in ("none", sys.argv[2] if len(sys.argv) > 2 else "default"):
                found = ranks(Path(folder), model, questions)
                first, five = found.count(1), sum(1 <= rank <= 5 for rank in found)
                print(f"{what}, {len(names)} files, model {model}: {first} of {len(found)} first, {five} in five")

        squad = [line for line in lines if line["id"].startswith("squad")]
        questions = [(re.sub(r"^From \S+: ", "", line["request"]), put(line["text"], ".md")) for line in squad]
        report("SQuAD", questions)
        for line in lines:
            put(line["text"], Path(line["file"]).suffix)
        report("SQuAD among the other sets", questions)
        questions = [(question, put(passage, ".md")) for question, passage in own]
        report("No shared word", questions[:20])
        report("No shared word, in other languages", questions[20:])


if __name__ == "__main__":
    main()
