"""Runs two replicas of the support desk behind nginx, on PostgreSQL, and kills one while a refund waits.

    DESK_DATABASE=postgres://... python3 examples/support_desk/replicas.py [PROGRAM]

It needs `nginx` on the PATH, and a database in which nothing has been refunded yet.
"""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Barrier

from scenario import Client, Replica, find_program, start, text


def start_nginx(stack: ExitStack, first: Replica, second: Replica) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = int(free.getsockname()[1])
    settings = Path(__file__).with_name("nginx.conf").read_text()
    for name, value in [("FIRST_PORT", first.port), ("SECOND_PORT", second.port), ("PUBLIC_PORT", port)]:
        settings = settings.replace(name, str(value))
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (folder / "nginx.conf").write_text(settings)
    nginx = stack.enter_context(subprocess.Popen(["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]))
    stack.callback(nginx.terminate)
    # It writes this once it is listening.
    while not (folder / "nginx.pid").exists():
        assert nginx.poll() is None, (folder / "error.log").read_text()
        time.sleep(0.02)
    return port


def log_in_at(public: Client, replica: Replica, name: str) -> Client:
    """Logs in until the token is one that nginx sends to this replica."""
    while True:
        client = public.log_in(name)
        if client.send("GET", "/approvals").replica.endswith(f":{replica.port}"):
            return client


def approve_at_once(request: str, managers: list[Client]) -> None:
    together = Barrier(len(managers))

    def approve(manager: Client) -> None:
        together.wait()
        response = manager.send("POST", f"/approvals/{request}/approve")
        assert response.status == 200 and request in response.text, response

    with ThreadPoolExecutor(len(managers)) as threads:
        list(threads.map(approve, managers))


def main() -> None:
    program = find_program()
    settings = {"DESK_DATABASE": os.environ["DESK_DATABASE"], "DESK_SIGNING_KEY": secrets.token_hex(32)}
    with ExitStack() as stack:
        first, second = start(stack, program, **settings), start(stack, program, **settings)
        public = Client(start_nginx(stack, first, second))
        agent, moved_agent = log_in_at(public, first, "agent-1"), log_in_at(public, second, "agent-1")
        manager, other_manager = log_in_at(public, second, "manager"), log_in_at(public, first, "manager")

        customer = {"customer": "c-1"}
        asked = agent.call("find_order", customer)
        assert text(moved_agent.call("find_order", customer, asked, "o-2")) == '{"id":"o-2","cents":1500}'
        print("A question of a read-only tool was answered on the other replica.")

        ticket = {"id": text(agent.call("open_ticket", {"subject": "A broken kettle"}))}
        asked = agent.call("close_ticket", ticket)
        assert "another replica" in moved_agent.call("close_ticket", ticket, asked, "Replaced")["message"]
        assert "Replaced" in text(agent.call("close_ticket", ticket, asked, "Replaced"))
        print("A question of any other tool was refused there, and answered where it was asked.")

        contested = agent.ask_for_refund("o-1", manager)
        approve_at_once(contested, [manager, other_manager] * 4)
        assert manager.payments() == [contested]
        print("A refund that was approved on both replicas at once was paid once.")

        orphaned = agent.ask_for_refund("o-2", manager)
        first.process.kill()
        first.process.wait()
        assert manager.payments() == [contested]
        approve_at_once(orphaned, [manager, manager])
        assert manager.payments() == [contested, orphaned]
        assert '"state":"approved"' in text(agent.call("request_status", {"id": orphaned}))
        print("A refund outlived its replica, was approved twice at once on the other, and was paid once.")


if __name__ == "__main__":
    main()
