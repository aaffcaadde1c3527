#!/usr/bin/env python3
"""Measures whole jobs: the fields of 20 letters, and every deadline of a contract of ten pages.

    scripts/jobs.py letters|contract DIR [flags of jevex]

DIR takes the files and the results. The contract becomes a PDF through LibreOffice. `JEVEX` names the binary.
"""

import html
import json
import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
JEVEX = os.environ.get("JEVEX", str(HERE / "jevex"))


def load(name: str) -> dict[str, Any]:
    return tomllib.loads((HERE / f"../tests/scenarios/{name}.toml").read_text())


def is_same(found: object, right: object) -> bool:
    """A text may have a mark or a word more, such as "#" or "the"."""
    if isinstance(found, str) and isinstance(right, str):
        return right.lower() in found.lower() and len(found) <= len(right) + 4
    return found == right


def letters(out: Path, flags: list[str]) -> None:
    cases, tally = load("letters"), Counter[str]()
    (out / "schema.json").write_text(json.dumps(cases["schema"]))
    for number, letter in enumerate(cases["letter"]):
        (out / f"documents/{number:02}.md").write_text(letter["text"])
    command = [JEVEX, "extract", str(out / "schema.json"), "--documents", str(out / "documents"), *flags]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.splitlines()
    for letter, record in zip(cases["letter"], map(json.loads, lines), strict=True):
        for field in cases["schema"]["properties"]:
            found, right = record[field], letter["right"].get(field)
            if field in record.get("_flags", {}) or "_error" in record:
                verdict = "flagged"
            else:
                verdict = "right" if is_same(found, right) else "wrong"
            tally[verdict] += 1
            if verdict != "right":
                print(f"{verdict}: {record['file']} {field} is {found!r}, not {right!r}")
    print(f"Of {tally.total()} fields: {tally['right']} right, {tally['flagged']} flagged, {tally['wrong']} wrong.")


def contract(out: Path, flags: list[str]) -> None:
    clauses = load("contract")["clause"]
    page = ""
    for number, clause in enumerate(clauses, 1):
        style = "page-break-before: always" if number % 2 and number > 1 else ""
        page += f'<h2 style="{style}">{number}. {clause["title"]}</h2><p>{html.escape(clause["text"])}</p>'
    (out / "agreement.html").write_text(page)
    subprocess.run([HERE / "need", "libreoffice-writer"], check=True)
    convert = ["soffice", "--headless", "--convert-to", "pdf:writer_web_pdf_Export", "--outdir", str(out / "documents")]
    subprocess.run([*convert, out / "agreement.html"], stdout=subprocess.DEVNULL, check=True)
    command = [JEVEX, "List every deadline in agreement.pdf.", "--documents", str(out / "documents"), *flags]
    ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    deadlines = [clause["deadline"] for clause in clauses if "deadline" in clause]
    missed = [deadline for deadline in deadlines if not re.search(rf"\b({deadline})", ran.stdout, re.IGNORECASE)]
    print(f"{ran.stdout}\nMissed: {missed}")
    print(f"Exit {ran.returncode}, with {len(deadlines) - len(missed)} of {len(deadlines)} deadlines.")


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("letters", "contract"):
        sys.exit(__doc__)
    out = Path(sys.argv[2])
    (out / "documents").mkdir(parents=True, exist_ok=True)
    (letters if sys.argv[1] == "letters" else contract)(out, sys.argv[3:])


if __name__ == "__main__":
    main()
