"""Measures the prebuilt tools through the `toolwright` program.

    cargo build --release -p toolwright-prebuilt --features cli
    python3 prebuilt/benches/run.py target/release/toolwright

Needs ripgrep, GNU time and 1.2 GB of temporary space. Exits with 1 if a target is missed.
"""

import json
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

PROGRAM = str(Path(sys.argv[1]).resolve())
FILES = 20_000
ROUNDS = 31
MAX_SEARCH_RATIO = 1.5
MAX_READ_MB = 50


def call(tool: str, arguments: Mapping[str, object]) -> list[str]:
    return [PROGRAM, "call", tool, json.dumps(arguments)]


def make_tree(root: Path) -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz_", k=rng.randint(2, 10))) for _ in range(5000)]
    lines = ["    " + " ".join(rng.choices(words, k=rng.randint(1, 10))) + ";\n" for _ in range(20_000)]
    for number in range(FILES):
        path = root / f"p{number // 1000}" / f"m{number // 20}" / f"f{number}.rs"
        path.parent.mkdir(parents=True, exist_ok=True)
        accent = "// café\n" if number % 10 == 0 else ""
        path.write_text(accent + "".join(rng.choices(lines, k=rng.randint(10, 200))), encoding="utf-8")


class Timing(NamedTuple):
    wall_ms: float
    cpu_ms: float

    def __str__(self) -> str:
        return f"{self.wall_ms:.0f} ms ({self.cpu_ms:.0f} ms of CPU)"


def clocks() -> Timing:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(time.perf_counter() * 1000, (usage.ru_utime + usage.ru_stime) * 1000)


def medians(commands: list[list[str]], root: Path) -> list[Timing]:
    """Runs the commands in turn, so that a busy moment costs each the same."""
    timings: list[list[Timing]] = [[] for _ in commands]
    for _ in range(ROUNDS):
        for command, taken in zip(commands, timings):
            start = clocks()
            subprocess.run(command, cwd=root, stdout=subprocess.DEVNULL, check=False)
            taken.append(Timing(*(after - before for after, before in zip(clocks(), start))))
    return [Timing(*map(statistics.median, zip(*taken))) for taken in timings]


def search(root: Path) -> bool:
    make_tree(root)
    literal, regex = "Needle42", r"needle\d+\("
    rg = ["rg", "--no-config", "--no-ignore", "--max-filesize", "1000000", "--line-number"]
    is_met = True
    for ours, theirs, nothing in [
        (call("file_search", {"query": literal}), [*rg, "--hidden", "-iF", literal, "."], '"results":[]'),
        (call("search_files", {"path": ".", "regex": regex}), [*rg, regex, "."], "No matches found"),
    ]:
        assert nothing in subprocess.check_output(ours, cwd=root, text=True)
        assert subprocess.run(theirs, cwd=root, check=False).returncode == 1
        own, unordered, ordered = medians([ours, theirs, [*theirs, "--sort", "path"]], root)
        ratio = own.wall_ms / min(unordered.wall_ms, ordered.wall_ms)
        print(f"{ours[2]}: {own}; ripgrep {unordered}, with --sort path {ordered}; {ratio:.2f}x the faster")
        is_met &= ratio <= MAX_SEARCH_RATIO
    return is_met


def measure(label: str, tool: str, arguments: Mapping[str, object], root: Path) -> tuple[str, float]:
    """Prints a call's time and peak memory, and returns its output and that memory in MB."""
    command = [shutil.which("time") or "time", "-f", "%e %M", PROGRAM, "call", tool, "-"]
    done = subprocess.run(command, input=json.dumps(arguments), cwd=root, capture_output=True, text=True, check=True)
    seconds, kibibytes = done.stderr.split()[-2:]
    megabytes = int(kibibytes) * 1024 / 1e6
    print(f"{label}: {seconds} s, {megabytes:.0f} MB")
    return done.stdout, megabytes


def read(root: Path) -> bool:
    with (root / "large.log").open("wb") as file:
        for _ in range(1000):
            file.write((b"x" * 99 + b"\n") * 10_000)
    is_met = True
    for where, first in [("first", 1), ("last", 9_999_951)]:
        arguments = {"path": "large.log", "start_line": first, "end_line": first + 49}
        output, megabytes = measure(f"file_read, the {where} 50 lines of 1 GB", "file_read", arguments, root)
        assert len(json.loads(output)["content"].splitlines()) == 50
        is_met &= megabytes < MAX_READ_MB
    return is_met


def convert(root: Path) -> None:
    for piece in ["<p>Some <b>bold</b> text and a <a href=/x>link</a>.", "<div>", "<ul><li>a", "<table><td>a", "<b></i>"]:
        for megabytes in (1, 5):
            html = piece * (megabytes * 1_000_000 // len(piece))
            measure(f"html_to_markdown, {megabytes} MB of {piece}", "html_to_markdown", {"html": html}, root)
    measure("csv_parse, 5 MB", "csv_parse", {"csv": 'a;"b c";1,5\n' * 416_000}, root)


with tempfile.TemporaryDirectory() as scratch:
    targets_met = [search(Path(scratch)), read(Path(scratch))]
    convert(Path(scratch))
sys.exit(0 if all(targets_met) else 1)
