"""Saves one table in many ways in the current directory, and prints queries with their answers."""

import csv
import io
import itertools
import json
import random
import sqlite3
from pathlib import Path

rng = random.Random(1)
HEADER = ["id", "code", "city", "unit price", "quantity", "day", "remark"]
CITIES = ["Köln", "Zürich", "São Paulo", "Besançon", "Málaga"]
REMARKS = ["Doe, Jo", 'a 5" nail', "two\nlines", "a;b|c\td", "déjà payé", None]
ROWS = [
    [
        number,
        f"{rng.randint(0, 120):03}",
        rng.choice(CITIES),
        # Quarters add up exactly, so that the versions of SQLite agree to the last digit.
        rng.randint(-400, 40_000) / 4,
        rng.choice([None, rng.randint(-5, 3000), rng.randint(0, 9)]),
        f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        rng.choice(REMARKS),
    ]
    for number in range(1, 61)
]
QUERIES = [
    "SELECT * FROM data",
    'SELECT city, count(*), count(quantity), sum("unit price" * quantity), avg(quantity) FROM data GROUP BY 1',
    "SELECT code, quantity FROM data WHERE code < '050' AND quantity > 4 ORDER BY quantity, id",
    "SELECT strftime('%m', day), max(\"unit price\"), min(remark) FROM data GROUP BY 1",
    'SELECT id, rank() OVER (PARTITION BY city ORDER BY "unit price") FROM data ORDER BY id',
]


def write(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def with_numbers(spell):
    return [[*row[:3], spell(row[3]), row[4] and spell(row[4]), *row[5:]] for row in ROWS]


BLANK = [""] * len(HEADER)
LAYOUTS = {
    "plain": [HEADER, *ROWS],
    "title": [["Sales 2026"], HEADER, *ROWS],
    "padded-title": [["Sales 2026", *BLANK[1:]], HEADER, *ROWS],
    "details": [["Sales 2026", *BLANK[1:]], ["Exported", "2026-12-01", *BLANK[2:]], BLANK, HEADER, *ROWS],
    "empty-rows": [[], HEADER, *ROWS[:9], [], BLANK, *ROWS[9:], BLANK, []],
    "trailing-delimiter": [[*row, ""] for row in [HEADER, *ROWS]],
    "decimal-comma": [HEADER, *with_numbers(lambda n: str(n).replace(".", ","))],
    "thousands-commas": [HEADER, *with_numbers(lambda n: f"{n:,}")],
    "thousands-points": [HEADER, *with_numbers(lambda n: f"{n:,}".translate(str.maketrans(",.", ".,")))],
    "quoted": [HEADER, *ROWS],
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
STORAGE = [*((encoding, "\r\n") for encoding in ENCODINGS), ("utf-8", "\n"), ("utf-8", "\r")]

for number, (layout, delimiter, (encoding, end)) in enumerate(itertools.product(LAYOUTS, ",;\t|", STORAGE)):
    quoting = csv.QUOTE_ALL if layout == "quoted" else csv.QUOTE_MINIMAL
    # Written with CRLF, since Python quotes only the line breaks that its terminator has.
    text = write(LAYOUTS[layout], delimiter=delimiter, quoting=quoting).replace("\r\n", end)
    Path(f"{number}-{layout}-{encoding}.csv").write_bytes(text.encode(encoding))

records = [dict(zip(HEADER, row)) for row in ROWS]
for encoding in ENCODINGS:
    Path(f"{encoding}.json").write_bytes(json.dumps(records, ensure_ascii=False, indent=2).encode(encoding))
    Path(f"{encoding}.jsonl").write_bytes("\r\n".join(map(json.dumps, records)).encode(encoding))

database = sqlite3.connect(":memory:")
database.execute(
    'CREATE TABLE data (id INTEGER, code TEXT, city TEXT, "unit price" REAL, quantity INTEGER, day TEXT, remark TEXT)'
)
read_back = csv.reader(io.StringIO(write(ROWS), newline=""))
database.executemany("INSERT INTO data VALUES (?,?,?,?,?,?,?)", ([cell or None for cell in row] for row in read_back))
print(json.dumps([[sql, database.execute(sql).fetchall()] for sql in QUERIES]))
