"""Measures the fetching tools through the `toolwright` program, against a server of its own.

    cargo build --release -p toolwright-prebuilt --features cli,web
    python3 prebuilt/benches/web.py target/release/toolwright

Needs Linux, for /proc. Exits with 1 if a target is missed.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PROGRAM = str(Path(sys.argv[1]).resolve())
MAX_MB = 50
CALLS = 1000

# Each is repeated for ever: its content type, and whether it is compressed.
ENDLESS: dict[str, tuple[bytes, str, bool]] = {
    "text": (b"All work and no play. ", "text/plain", False),
    "gzip-bomb": (b"a", "text/plain", True),
    "prose": (b"<p>Some <b>bold</b> text and a <a href=/x>link</a>.", "text/html", False),
    "list-items": (b"<li>a", "text/html", False),
    "table-cells": (b"<td>a", "text/html", False),
    "unclosed-tags": (b"<b>a", "text/html", False),
    "paragraphs": (b"<p>a", "text/html", False),
}


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    connections = 0

    def setup(self) -> None:
        Site.connections += 1
        super().setup()

    def do_GET(self) -> None:
        self.send_response(200)
        if self.path == "/small":
            self.send_header("content-length", "2")
            self.end_headers()
            self.wfile.write(b"ok")
            return
        piece, content_type, is_compressed = ENDLESS[self.path[1:]]
        self.send_header("content-type", content_type)
        self.send_header("content-encoding", "gzip" if is_compressed else "identity")
        self.end_headers()
        self.close_connection = True
        block, gzip = piece * (4_000_000 // len(piece)), zlib.compressobj(wbits=31)
        with suppress(ConnectionError):
            while True:
                self.wfile.write(gzip.compress(block) + gzip.flush(zlib.Z_SYNC_FLUSH) if is_compressed else block)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Session:
    """The program, serving MCP on its standard streams."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.pid, self.input, self.output = process.pid, process.stdin, process.stdout
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.input, flush=True)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        self.send({"id": 1, "method": method, "params": params})
        return json.loads(self.output.readline())["result"]

    def fetch(self, tool: str, url: str) -> str:
        result = self.ask("tools/call", {"name": tool, "arguments": {"url": url}})
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    def peak_mb(self) -> float:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        assert peak
        return int(peak[1]) * 1024 / 1e6


@contextmanager
def session() -> Iterator[Session]:
    with tempfile.NamedTemporaryFile("w") as config:
        config.write('web_fetch.extract = "markdown"\nhttp_request.allowed_hosts = ["127.0.0.1"]')
        config.flush()
        command = [PROGRAM, "--allow-private-hosts", "--config", config.name, "serve"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            yield Session(process)


def measure(tool: str, origin: str) -> bool:
    with session() as program:
        before = Site.connections
        for _ in range(CALLS):
            program.fetch(tool, f"{origin}/small")
        connections = Site.connections - before
        print(f"{tool}: {CALLS} calls, {connections} connection(s), {program.peak_mb():.0f} MB")
    # A call can begin a moment before the last one's connection is back in the pool.
    is_met = connections <= CALLS // 100
    for body in ENDLESS:
        with session() as program:
            assert '"truncated":true' in program.fetch(tool, f"{origin}/{body}")
            print(f"{tool}: endless {body}, {program.peak_mb():.0f} MB")
            is_met &= program.peak_mb() < MAX_MB
    return is_met


server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
threading.Thread(target=server.serve_forever, daemon=True).start()
TOOLS = ["fetch_url", "web_fetch", "http_request"]
targets_met = [measure(tool, f"http://127.0.0.1:{server.server_port}") for tool in TOOLS]
sys.exit(0 if all(targets_met) else 1)
