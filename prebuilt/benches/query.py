"""Groups a large CSV file with `query_file`, beside the `sqlite3` program's import and query.

    cargo build --release -p toolwright-prebuilt --features cli,query
    python3 prebuilt/benches/query.py target/release/toolwright

Needs sqlite3, GNU time and 1.5 GB of temporary space. Exits with 1 if a target is missed.
"""

import json
import math
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PROGRAM = str(Path(sys.argv[1]).resolve())
ROUNDS = 5
MAX_RATIO = 2.0
MAX_MEMORY_GROWTH = 1.25
SQL = "SELECT city, count(*) AS n, sum(price * quantity) AS total FROM data GROUP BY city"
OURS = [PROGRAM, "call", "query_file", json.dumps({"path": "sales.csv", "sql": SQL})]
# In memory, which is its fastest.
THEIRS = ["sqlite3", "-json", ":memory:", ".import --csv sales.csv data", SQL]


class Run(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def write_sales(path: Path, megabytes: int) -> None:
    rng = random.Random(1)
    cities = [f"Köln {number}" for number in range(50)]
    remarks = ["", "paid by card", '"late, and damaged"', "collected at the shop"]
    with path.open("wb") as file:
        size = file.write(b"id,code,city,day,quantity,price,remark\n")
        number = 0
        while size < megabytes * 1_000_000:
            number += 1
            day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
            item = f"{rng.randint(1, 99)},{rng.uniform(0, 500):.2f},{rng.choice(remarks)}"
            size += file.write(f"{number},{rng.randint(0, 9999):05},{rng.choice(cities)},{day},{item}\n".encode())


def run(command: list[str], root: Path) -> Run:
    timed = [shutil.which("time") or "time", "-f", "%e %U %S %M", *command]
    done = subprocess.run(timed, cwd=root, capture_output=True, text=True, check=True)
    seconds, user, system, kibibytes = map(float, done.stderr.split()[-4:])
    return Run(done.stdout, seconds, user + system, kibibytes * 1024 / 1e6)


def summarise(label: str, runs: tuple[Run, ...]) -> Run:
    seconds = statistics.median(one.seconds for one in runs)
    cpu_seconds = statistics.median(one.cpu_seconds for one in runs)
    megabytes = max(one.megabytes for one in runs)
    print(f"  {label}: {seconds:.2f} s ({cpu_seconds:.2f} s of CPU), {megabytes:.0f} MB")
    return Run(runs[0].output, seconds, cpu_seconds, megabytes)


def compare(root: Path, megabytes: int) -> tuple[float, float]:
    """Returns the ratio of the times, and query_file's peak memory in MB."""
    write_sales(root / "sales.csv", megabytes)
    print(f"{megabytes} MB of CSV")
    # In turn, so that a busy moment costs each the same.
    our_runs, their_runs = zip(*[(run(OURS, root), run(THEIRS, root)) for _ in range(ROUNDS)])
    ours = summarise("query_file", our_runs)
    theirs = summarise("sqlite3", their_runs)
    for (city, count, total), row in zip(json.loads(ours.output)["rows"], json.loads(theirs.output), strict=True):
        assert (city, count) == (row["city"], row["n"]) and math.isclose(total, row["total"])
    ratio = ours.seconds / theirs.seconds
    print(f"  {ratio:.2f}x the time, {ours.cpu_seconds / theirs.cpu_seconds:.2f}x the CPU")
    return ratio, ours.megabytes


with tempfile.TemporaryDirectory() as scratch:
    time_ratio, memory = compare(Path(scratch), 100)
    _, larger_memory = compare(Path(scratch), 300)
sys.exit(0 if time_ratio <= MAX_RATIO and larger_memory <= memory * MAX_MEMORY_GROWTH else 1)
