"""Starts the support desk and talks to it. Run by itself, it tries one process on SQLite.

    python3 examples/support_desk/scenario.py [PROGRAM]
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

REVISION = "2026-07-28"
Json = dict[str, Any]


def find_program() -> str:
    if len(sys.argv) > 1:
        return sys.argv[1]
    root = Path(__file__).resolve().parents[2]
    subprocess.run(["cargo", "build", "--example", "support_desk"], cwd=root, check=True)
    return str(root / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/examples/support_desk")


@dataclass
class Replica:
    process: "subprocess.Popen[str]"
    port: int


def start(stack: ExitStack, program: str, **settings: str) -> Replica:
    environment = {**os.environ, "DESK_ADDRESS": "127.0.0.1:0", "DESK_PASSWORD": "demo", **settings}
    process = stack.enter_context(subprocess.Popen([program], env=environment, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    assert process.stdout is not None
    return Replica(process, int(process.stdout.readline().rsplit(":", 1)[1]))


@dataclass
class Response:
    status: int
    text: str
    replica: str


@dataclass
class Client:
    port: int
    token: str = ""

    def send(self, method: str, path: str, body: Json | None = None, **headers: str) -> Response:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json", **headers}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        # nginx lists every replica that it has tried.
        return Response(response.status, text, response.getheader("x-replica", "").split(", ")[-1])

    def log_in(self, name: str) -> "Client":
        response = self.send("POST", "/login", {"name": name, "password": "demo"})
        return Client(self.port, json.loads(response.text)["token"])

    def call(self, tool: str, arguments: Json, asked: Json | None = None, answer: str = "") -> Json:
        """Gives the result, or the JSON-RPC error. With `asked`, it answers that result's question."""
        meta = {
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
        }
        params: Json = {"name": tool, "arguments": arguments, "_meta": meta}
        if asked:
            accepted = {"action": "accept", "content": {"value": answer}}
            params["inputResponses"] = dict.fromkeys(asked["inputRequests"], accepted)
            params["requestState"] = asked["requestState"]
        headers = {
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": REVISION,
            "mcp-method": "tools/call",
            "mcp-name": tool,
        }
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        message = json.loads(self.send("POST", "/mcp", request, **headers).text)
        outcome: Json = message.get("result") or message["error"]
        return outcome

    def ask_for_refund(self, order: str, manager: "Client") -> str:
        """Gives the id of the request."""
        told = text(self.call("refund", {"order_id": order, "cents": 900}))
        waiting = json.loads(manager.send("GET", "/approvals").text)
        (request,) = (one for one in waiting if one["id"] in told)
        assert request["arguments"] == {"order_id": order, "cents": 900}, request
        return str(request["id"])

    def payments(self) -> list[str]:
        return [payment["id"] for payment in json.loads(text(self.call("list_payments", {})))]


def text(result: Json) -> str:
    return str(result["content"][0]["text"])


def main() -> None:
    with ExitStack() as stack:
        database = str(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "desk.db")
        nobody = Client(start(stack, find_program(), DESK_DATABASE=database).port)
        assert nobody.send("POST", "/login", {"name": "manager", "password": "guess"}).status == 401
        assert nobody.send("POST", "/mcp", {}).status == 401
        agent, colleague, manager = map(nobody.log_in, ["agent-1", "agent-2", "manager"])

        ticket = {"id": text(agent.call("open_ticket", {"subject": "A broken kettle"}))}
        assert text(colleague.call("list_tickets", {})) == "[]"
        assert "Replaced" in text(agent.call("close_ticket", ticket, agent.call("close_ticket", ticket), "Replaced"))
        assert "not found" in agent.call("list_payments", {})["message"]

        wanted, unwanted = agent.ask_for_refund("o-1", manager), agent.ask_for_refund("o-2", manager)
        assert agent.send("POST", f"/approvals/{wanted}/approve").status == 403
        assert manager.send("POST", f"/approvals/{manager.ask_for_refund('o-3', manager)}/approve").status == 409
        assert manager.send("POST", f"/approvals/{unwanted}/reject").status == 200
        assert manager.send("POST", f"/approvals/{unwanted}/approve").status == 409
        assert manager.payments() == []
        assert manager.send("POST", f"/approvals/{wanted}/approve").status == 200
        assert manager.payments() == [wanted]
        assert "a manager rejected it" in text(agent.call("request_status", {"id": unwanted}))
        assert "no such request" in text(colleague.call("request_status", {"id": wanted}))
        print("Logins, roles, questions and refunds work on SQLite.")


if __name__ == "__main__":
    main()
