#!/usr/bin/env python3
"""Runs random queries on random tables in jevex and in DuckDB, and fails where the two disagree.

scripts/sql.py [ROUNDS]

It needs the `duckdb` command. The queries keep clear of what jevex means to do otherwise, such as ignoring case.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from decimal import Decimal
from itertools import chain
from pathlib import Path
from random import Random

from documents import serve

NAMES = ["Alder", "Brook", "Cole", "Dale", "Elm"]
LOAD = """
CREATE TABLE "sales.csv" AS FROM read_csv('sales.csv', header = true,
    columns = {Sale: INT, Client: TEXT, Day: DATE, Qty: INT, Price: 'DECIMAL(12, 2)'});
CREATE TABLE "clients.csv" AS FROM read_csv('clients.csv', header = true,
    columns = {Name: TEXT, Town: TEXT, Rebate: 'DECIMAL(12, 2)'});
"""
# These say that a result might be wrong, which is a refusal and no disagreement.
REFUSALS = ["may be a total", "No Client is", "No Town is", "is empty in many rows"]
QUERIES_A_ROUND = 40
Rows = list[list[str]]


def write_tables(folder: Path, random: Random) -> None:
    def maybe(value: object) -> str:
        return "" if random.random() < 0.1 else str(value)

    def sale(number: int) -> str:
        day = f"{random.randint(2030, 2031)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
        price = Decimal(random.randint(-20_000, 900_000)).scaleb(-2)
        return f"{number},{random.choice(NAMES)},{day},{maybe(random.randint(1, 9))},{maybe(price)}"

    sales = [sale(number) for number in range(101, 101 + random.randint(8, 90))]
    clients = [f"{name},{random.choice(['Leith', 'Cork'])},0.{random.randint(10, 99)}" for name in NAMES[1:]]
    (folder / "sales.csv").write_text("\n".join(["Sale,Client,Day,Qty,Price", *sales]))
    (folder / "clients.csv").write_text("\n".join(["Name,Town,Rebate", *clients]))


def number(random: Random, depth: int = 2) -> str:
    if depth == 0 or random.random() < 0.4:
        return random.choice(["Qty", "Price", "Price", "coalesce(Qty, 0)"])
    a, b = number(random, depth - 1), number(random, depth - 1)
    forms = [f"({a} + {b})", f"({a} - {b})", f"{a} * Qty", f"{a} * 1.19", f"abs({a})", f"round({a}, 1)", f"(- {a})"]
    return random.choice([*forms, f"CASE WHEN {condition(random, 0)} THEN {a} ELSE {b} END"])


def condition(random: Random, depth: int = 2) -> str:
    if depth > 0 and random.random() < 0.5:
        a, b = condition(random, depth - 1), condition(random, depth - 1)
        return random.choice([f"({a} AND {b})", f"({a} OR {b})", f"NOT ({a})"])
    sign, (name, other) = random.choice(["<", "<=", ">", ">=", "=", "<>"]), random.sample(NAMES, 2)
    return random.choice(
        [
            f"{number(random, depth)} {sign} {random.choice([3, 5, 1200.5, 4000])}",
            f"Client {random.choice(['=', '<>'])} '{name}'",
            f"Client {random.choice(['IN', 'NOT IN'])} ('{name}', '{other}')",
            f"Client LIKE '%{name[2:4]}%'",
            f"Day {sign} '2031-03-14'",
            f"year(Day) = 2031 AND month(Day) {sign} 6",
            f"Qty BETWEEN 2 AND {random.randint(2, 9)}",
            f"Price IS {random.choice(['', 'NOT '])}NULL",
            f'Price {sign} (SELECT MAX(Price) FROM "sales.csv" WHERE Qty < 5)',
            f'Client {random.choice(["IN", "NOT IN"])} (SELECT Name FROM "clients.csv" WHERE Rebate > 0.4)',
        ]
    )


def aggregate(random: Random) -> str:
    name = random.choice(["SUM", "AVG", "MIN", "MAX", "COUNT", "MEDIAN"])
    # DuckDB's median of decimals is cut to their places.
    value = f"CAST({number(random)} AS DOUBLE)" if name == "MEDIAN" else number(random)
    return random.choice([f"{name}({value})"] * 4 + ["COUNT(*)", "COUNT(DISTINCT Qty)", "SUM(Price) / COUNT(*)"])


def query(random: Random) -> str:
    sales, way = f'FROM "sales.csv" WHERE {condition(random)}', random.choice(["ASC", "DESC"])
    key, join = random.choice(["Client", "year(Day)", "Qty"]), random.choice(["JOIN", "LEFT JOIN"])
    joined = sales.replace(" WHERE", f' {join} "clients.csv" ON Client = Name WHERE', 1)
    union = random.choice(["UNION", "EXCEPT", "UNION ALL"])
    window = random.choice(["SUM(Price)", "RANK()", "LAG(Qty)", "AVG(Qty)", "COUNT(*)"])
    return random.choice(
        [
            f"SELECT {aggregate(random)}, {aggregate(random)} {sales}",
            f"SELECT {key}, {aggregate(random)} {sales} GROUP BY 1 HAVING COUNT(*) > 1 ORDER BY 1 {way}",
            f"SELECT Sale, {number(random)} AS n {sales} ORDER BY n {way}, Sale LIMIT 7 OFFSET {random.randint(0, 2)}",
            f"SELECT DISTINCT Client, Qty {sales} ORDER BY 1, 2 {way}",
            f"SELECT Town, SUM(Price * Rebate), {aggregate(random)} {joined} GROUP BY Town ORDER BY Town",
            f"SELECT Sale, {window} OVER (PARTITION BY Client ORDER BY Day, Sale) {sales} ORDER BY Sale",
            f"WITH t AS (SELECT {key} k, {aggregate(random)} n {sales} GROUP BY 1) SELECT MAX(n), COUNT(k) FROM t",
            f'SELECT Qty {sales} {union} SELECT Qty FROM "sales.csv" WHERE {condition(random, 0)} ORDER BY 1',
        ]
    )


def rows_of(reply: str) -> Rows | None:
    lines = [line.removesuffix(" (rounded)") for line in reply.splitlines() if not line.startswith("[")]
    if " used" not in reply and " compared" not in reply:
        return None
    if lines[0].startswith("|"):
        return [[cell.strip().removesuffix(" (rounded)") for cell in line.split("|")[1:-1]] for line in lines[1:]]
    return [] if lines[0].startswith("No row") else [[re.sub("^none$", "", it.rpartition(": ")[2]) for it in lines]]


def is_same(ours: str, theirs: object) -> bool:
    try:
        return abs(float(ours) - float(str(theirs))) <= 1e-6 + 1e-13 * abs(float(ours))
    except ValueError:
        return ours == ("" if theirs is None else str(theirs))


def compare(folder: Path, queries: list[str], counts: Counter[str]) -> None:
    named = "".join(f"SELECT coalesce(to_json(list(q)), '[]') FROM ({sql}) q;\n" for sql in queries)
    command = ["duckdb", "-noheader", "-list", "-c", "SET threads = 1;" + LOAD + named]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    with serve(folder) as call:
        for sql, line in zip(queries, printed, strict=True):
            reply, theirs = call("query_sql", {"sql": sql}), [list(row.values()) for row in json.loads(line)]
            ours = rows_of(reply)
            if ours is None and any(words in reply for words in REFUSALS):
                counts["refused"] += 1
            elif ours is not None and len(ours) == len(theirs) and all(map(is_same, chain(*ours), chain(*theirs))):
                counts["agreed"] += 1
            else:
                counts["differed"] += 1
                print(f"{sql}\n{reply}\n{theirs}\n")


def main() -> None:
    counts: Counter[str] = Counter()
    for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 50):
        random = Random(seed)
        with tempfile.TemporaryDirectory() as folder:
            write_tables(Path(folder), random)
            compare(Path(folder), [query(random) for _ in range(QUERIES_A_ROUND)], counts)
    print(f"{counts['agreed']} agreed, {counts['refused']} refused, {counts['differed']} differed")
    sys.exit(counts["differed"] > 0 or counts["refused"] > counts["agreed"] / 10)


if __name__ == "__main__":
    main()
