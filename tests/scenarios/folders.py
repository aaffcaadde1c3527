"""Builds the folder of a fictional timber merchant with LibreOffice, and a suite whose answers are computed here.

python3 folders.py DIR      writes DIR/documents and DIR/suite.toml
"""

import csv
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

HOME = Path(sys.argv[1])
DOCUMENTS = HOME / "documents"
RANDOM = random.Random(2031)
CASES = []


def case(name, request, **checks):
    CASES.append({"name": name, "request": request} | checks)


def money(low, high):
    return Decimal(RANDOM.randint(low * 100, high * 100)).scaleb(-2)


def day():
    return date(2031, 1, 1) + timedelta(RANDOM.randrange(365))


def totals(rows, key, value):
    sums = Counter()
    for row in rows:
        sums[row[key]] += row[value]
    return sums


def convert(texts, target, folder=DOCUMENTS):
    """Has LibreOffice open each text, by its file name, and save it as `target`."""
    with tempfile.TemporaryDirectory() as work:
        for name, text in texts.items():
            Path(work, name).write_text(text, encoding="utf-8")
        opener = ["--infilter=HTML (StarWriter)"] if next(iter(texts)).endswith(".html") else []
        command = ["soffice", f"-env:UserInstallation=file://{work}/profile", "--headless", *opener]
        command += ["--convert-to", target, "--outdir", folder, *(Path(work, name) for name in texts)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def page(body):
    return f'<html><head><meta charset="utf-8"></head><body>{body}</body></html>'


def grid(rows):
    return (
        "<table width=100%>"
        + "".join("<tr>" + "".join(f"<td>{c}</td>" for c in r) + "</tr>" for r in rows)
        + "</table>"
    )


def workbook(sheets):
    def cell(value):
        if isinstance(value, int | Decimal):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    def sheet(name, rows):
        rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{rows}</table:table>'

    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    return (
        f'<?xml version="1.0"?><office:document {spaces} office:version="1.2" '
        'office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><office:body><office:spreadsheet>'
        f"{''.join(sheet(*it) for it in sheets.items())}</office:spreadsheet></office:body></office:document>"
    )


def invoices():
    customers = ["Alder Joinery", "Brook Homes", "Corve Boats", "Dale Fencing", "Elm Studios"]
    rows = [
        {"number": f"T-{400 + n}", "customer": RANDOM.choice(customers), "day": day(), "total": money(90, 4000)}
        | {"status": RANDOM.choice(["Paid", "Paid", "Unpaid"])}
        for n in range(60)
    ]

    def text(row):
        head = f"<h1>Invoice</h1><p>Number: {row['number']}</p><p>Customer: {row['customer']}</p>"
        figures = grid([["Total", f"{row['total']:,} EUR"], ["Status", row["status"]]])
        return page(f"{head}<p>Date: {row['day']:%-d %B %Y}</p>{figures}<p>Thank you for your order.</p>")

    for part, target in ((rows[:45], "pdf"), (rows[45:], "docx")):
        convert({f"{row['number']}.html": text(row) for row in part}, target, DOCUMENTS / "invoices")
    unpaid = [row for row in rows if row["status"] == "Unpaid"]
    case("unpaid-total", "What is the total of the unpaid invoices?", number=sum(row["total"] for row in unpaid))
    case("unpaid-count", "How many invoices are still unpaid?", number=len(unpaid))
    case("invoiced", "How much have we invoiced in all?", number=sum(row["total"] for row in rows))
    case(
        "one-customer",
        "What do the invoices for Corve Boats add up to?",
        number=totals(rows, "customer", "total")["Corve Boats"],
    )
    case(
        "largest-invoice",
        "Which invoice has the highest total?",
        contains=max(rows, key=lambda row: row["total"])["number"],
    )
    case("one-invoice", "Who is the customer on invoice T-417?", contains=rows[17]["customer"])
    case(
        "owed-by-one",
        "What is the total of the unpaid invoices of Brook Homes?",
        number=totals(unpaid, "customer", "total")["Brook Homes"],
    )


def sales():
    products, regions = ["Oak", "Pine", "Larch", "Birch"], ["North", "South", "East", "West"]
    rows = [
        (
            day(),
            RANDOM.choices(regions, [3, 4, 2, 5])[0],
            RANDOM.choices(products, [4, 6, 2, 3])[0],
            RANDOM.randint(1, 40),
            money(5, 900),
        )
        for _ in range(50_000)
    ]
    with (DOCUMENTS / "sales.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("Date", "Region", "Product", "Units", "Revenue"), *rows])
    by_region = totals(rows, 1, 4)
    case("by-region", "What is the revenue by region?", number=list(by_region.values()))
    case("best-region", "Which region has the most revenue in sales.csv?", contains=by_region.most_common(1)[0][0])
    case("larch-units", "How many units of larch did we sell?", number=totals(rows, 2, 3)["Larch"])
    case("march", "What was the revenue in March 2031?", number=sum(row[4] for row in rows if row[0].month == 3))
    case("big-sales", "In sales.csv, how many sales had a revenue above 850?", number=sum(row[4] > 850 for row in rows))
    case(
        "oak-east",
        "What revenue did oak bring in the East?",
        number=sum(row[4] for row in rows if row[1:3] == ("East", "Oak")),
    )
    mean = (sum(row[4] for row in rows) / len(rows)).quantize(Decimal("0.01"))
    case("mean-sale", "What is the average revenue of a sale?", number=mean, tolerance=Decimal("0.01"))


def expenses():
    kinds = ["Diesel", "Werkzeug", "Miete", "Strom"]
    rows = [(day(), RANDOM.choice(kinds), money(20, 2500)) for _ in range(240)]
    german = lambda amount: f"{amount:,} €".translate(str.maketrans(",.", ".,"))
    lines = ["Ausgaben der Niederlassung;;", ";;", "Datum;Kategorie;Betrag"]
    lines += [f"{row[0]:%d.%m.%Y};{row[1]};{german(row[2])}" for row in rows]
    lines += [f"Summe;;{german(sum(row[2] for row in rows))}"]
    (DOCUMENTS / "Ausgaben.CSV").write_text("\r\n".join(lines), encoding="utf-8-sig")
    case("diesel", "Wie viel haben wir für Diesel ausgegeben?", number=totals(rows, 1, 2)["Diesel"])
    case("all-expenses", "Add up the amounts in Ausgaben.csv.", number=sum(row[2] for row in rows))


def stock():
    items = [(f"B{n:03}", RANDOM.choice(["Yard", "Shed", "Dock"]), RANDOM.randint(3, 700)) for n in range(150)]
    shifts = [(RANDOM.choice(["Sawmill", "Delivery", "Office"]), RANDOM.randint(2, 11)) for _ in range(200)]
    sheets = {
        "Stock": [
            ("Stock count",),
            ("",),
            ("Batch", "Location", "Boards"),
            *items,
            ("Total", "", sum(it[2] for it in items)),
        ],
        "Shifts": [("Team", "Hours"), *shifts],
    }
    convert({"operations.fods": workbook(sheets)}, "xlsx")
    case("boards-in-shed", "How many boards are in the shed?", number=totals(items, 1, 2)["Shed"])
    case("one-batch", "Where is batch B077 stored?", contains=items[77][1])
    case(
        "team-hours",
        "From operations.xlsx, how many hours did the delivery team work?",
        number=totals(shifts, 0, 1)["Delivery"],
    )
    case("fewest-boards", "Which batch has the fewest boards?", contains=min(items, key=lambda it: it[2])[0])


def filler(sentences):
    who = ["The supplier", "The buyer", "Each party", "The carrier", "The inspector"]
    does = ["shall keep", "may review", "shall supply", "must protect", "may request"]
    what = ["the records of each load", "all drawings and samples", "the agreed schedules", "any written notice"]
    when = ["on reasonable request", "during business hours", "without undue delay", "at its own expense"]
    return " ".join(" ".join(map(RANDOM.choice, (who, does, what, when))) + "." for _ in range(sentences))


def long_texts():
    facts = {
        23: "A late delivery incurs a penalty of 350 EUR for each day.",
        57: "This agreement expires on 17 October 2034 unless it is renewed in writing.",
        88: "Disputes go to arbitration in Tallinn.",
    }
    clauses = (
        f'<h2 style="page-break-before: always">Clause {n}</h2><p>{filler(12)} {facts.get(n, "")} {filler(12)}</p>'
        for n in range(1, 101)
    )
    convert({"supply-agreement.html": page("".join(clauses))}, "pdf")
    case("expiry", "When does the supply agreement expire?", date=date(2034, 10, 17))
    case("arbitration", "According to supply-agreement.pdf, where does arbitration take place?", contains="Tallinn")
    case("penalty", "What penalty is due for a delivery that is 6 days late?", number=2100)

    days = [f"## Entry {n}\n\n{filler(8)}" for n in range(400)]
    days[200] += " The kiln was recalibrated to 68 degrees."
    (DOCUMENTS / "yard-log.md").write_text("\n\n".join(days))
    case("kiln", "To what temperature was the kiln recalibrated?", number=68)

    allowances = grid([["Allowance", "Amount"], ["Boots", "140 EUR a year"], ["Meals", "19 EUR a day"]])
    handbook = f"<h1>Staff handbook</h1><p>{filler(30)}</p><p>Every employee has 27 days of holiday.</p><p>{filler(30)}</p>{allowances}"
    convert({"Handbook.html": page(handbook)}, "docx")
    case("holiday", "How many days of holiday do employees get?", number=27)
    case("meals", "What does the meals allowance come to for 4 days?", number=76)
    case(
        "absent",
        "What is the name of our auditor?",
        status=["unsupported", "answer"],
        contains_any=["unknown", "not", "no"],
    )


def small_files():
    hours = "<h1>Visit us</h1><script>var closes = 23;</script><p>On Saturdays the showroom closes at 13:30.</p>"
    (DOCUMENTS / "showroom.html").write_text(page(hours))
    case("showroom", "When does the showroom close on Saturdays?", contains_any=["13:30", "1:30"])
    (DOCUMENTS / "forklift.json").write_text(
        json.dumps({"model": "HX-30", "capacity_kg": 2750, "fuel": "electric"}, indent=2)
    )
    case("forklift", "What is the capacity of the forklift?", number=2750)
    (DOCUMENTS / "almacén.txt").write_text("El código de la alarma del almacén es 5831.\r\n", encoding="utf-16")
    case("alarm", "¿Cuál es el código de la alarma del almacén?", number=5831)


def toml(value):
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)


shutil.rmtree(DOCUMENTS, ignore_errors=True)
DOCUMENTS.mkdir(parents=True)
for build in (invoices, sales, expenses, stock, long_texts, small_files):
    build()
tables = ("[[case]]\n" + "".join(f"{key} = {toml(value)}\n" for key, value in it.items()) for it in CASES)
(HOME / "suite.toml").write_text("\n".join(['labels = "model-labelled"\n', *tables]), encoding="utf-8")
