"""The server behind a proxy, beside a locked experiment, and at shutdown."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from services import (
    count_connections,
    create_database,
    find_free_port,
    lock_experiment,
    run_program,
    wait_for_blocked_connection,
)

from manchot import Experiment
from manchot.live.decisions import Choice
from manchot.live.store import Store
from manchot.server.dispatcher import Dispatcher

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {url}; }} }}
}}
"""


@contextmanager
def run_server(store, *options, token=""):
    """Run `manchot serve --json` with MANCHOT_TOKEN set to `token`. Yields the process and its output."""
    command = [sys.executable, "-m", "manchot", "serve", "--port", "0", "--store", store, "--json", *options]
    environment = os.environ | {"MANCHOT_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            lines = []
            for line in process.stdout:
                lines.append(line)
                if line.startswith("}"):
                    break
            yield process, json.loads("".join(lines))
        finally:
            process.kill()


def connect(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=30)


def send_request(client, method, path, body, missing_bytes=0):
    """Send a request on a new socket, and return the socket without waiting for the response."""
    content = json.dumps(body)
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    connection.sendall(
        f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {client.headers['Authorization']}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(content) + missing_bytes}\r\n\r\n"
        f"{content}".encode()
    )
    return connection


def read_status_code(connection):
    return int(connection.recv(12, socket.MSG_WAITALL)[-3:])


@pytest.fixture
def database():
    with create_database() as url:
        for name in ("locked", "other"):
            Experiment.create(name, ["A", "B"], every_reward=True, store=url).close()
        yield url


def test_a_generated_token_is_required_behind_nginx(shop, tmp_path):
    port = find_free_port()
    with run_server(tmp_path / "shop.db") as (_, output):
        (config := tmp_path / "nginx.conf").write_text(NGINX_CONFIG.format(port=port, url=output["url"]))
        with (
            run_program("nginx", "-p", tmp_path, "-c", config, "-e", "stderr", port=port),
            connect(f"http://127.0.0.1:{port}") as client,
        ):
            client.headers["Host"] = "shop.example"
            assert client.get("/experiments/shop/export").status_code == 401
            assert client.post("/experiments/shop/conclude", json={"arm": "A"}).status_code == 401
            assert shop.status().concluded is None
            assert client.get("/health").is_success
            client.headers["Authorization"] = f"Bearer {output['token']}"
            assert client.post("/experiments/shop/conclude", json={"arm": "A"}).json()["concluded"] == "A"


@pytest.mark.parametrize(("options", "token"), [([], "a-token-for-the-tests"), (["--no-token"], "")])
def test_an_acknowledged_decision_survives_a_kill(shop, tmp_path, options, token):
    with run_server(tmp_path / "shop.db", *options, token=token) as (_, output):
        assert list(output) == ["url"]  # Only a generated token is printed.
        with connect(output["url"], token) as client:
            decision = client.post("/experiments/shop/choose").json()
    assert shop.reward(decision["id"], 1).counted


def test_a_locked_experiment_stalls_no_other_route(database, serve):
    client = serve(store=database, timeout=60)
    id = client.post("/experiments/locked/choose").json()["id"]
    requests = [
        ("POST", "choose", {}),
        ("POST", "reward", {"id": id, "value": 1}),
        ("POST", "choose-many", {"units": 2}),
        ("POST", "reward-many", {"rewards": [{"id": id, "value": 1}]}),
        ("POST", "arms", {"action": "add", "arm": "C"}),
        ("POST", "conclude", {"arm": "A"}),
        ("POST", "void", {"ids": [id]}),
        ("POST", "void-span", {"start": 0, "end": 1}),
        ("GET", "status", {}),
        ("GET", "export", {}),
    ]
    with ExitStack() as stack:
        with lock_experiment(database, 1):
            # More for each route than Starlette's thread pool (40) or asyncio's executor (32) holds.
            connections = [
                stack.enter_context(send_request(client, method, f"/experiments/locked/{route}", body))
                for method, route, body in requests * 42
            ]
            wait_for_blocked_connection(database)
            for path in ("/health", "/experiments", "/experiments/other/status", "/experiments/other/export"):
                assert client.get(path, timeout=15).is_success
            for path, body in [
                ("/experiments/other/choose", {}),
                ("/experiments/other/choose-many", {"units": 2}),
                ("/experiments", {"name": "new", "arms": ["A", "B"], "window": "1h"}),
            ]:
                assert client.post(path, json=body, timeout=15).is_success
            assert count_connections(database, "wait_event_type = 'Lock'") == 1
            assert count_connections(database) <= 11
        assert {read_status_code(connection) for connection in connections} == {200}


def test_the_timeouts_of_queued_requests_do_not_add_up(database, serve):
    client = serve(store=database, timeout=0.5)
    with ExitStack() as stack, lock_experiment(database, 1):
        start = time.monotonic()
        connections = [
            stack.enter_context(send_request(client, "POST", "/experiments/locked/choose-many", {"units": 1}))
            for _ in range(200)
        ]
        assert {read_status_code(connection) for connection in connections} == {503}
        assert time.monotonic() - start < 12  # Four at a time, they would take 25 s.


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_sigterm_drops_a_stalled_client_but_answers_a_request_in_progress(database):
    with (
        run_server(database, "--timeout", "30") as (process, output),
        connect(output["url"], output["token"]) as client,
        send_request(client, "POST", "/experiments/other/choose", {}, missing_bytes=10) as stalled,
        ThreadPoolExecutor(1) as pool,
    ):
        with lock_experiment(database, 1):
            future = pool.submit(client.post, "/experiments/locked/choose")
            wait_for_blocked_connection(database)
            process.terminate()
            time.sleep(5)  # Longer than both grace periods.
        id = future.result().json()["id"]
        process.wait(timeout=15)
        assert stalled.recv(1) == b""
    assert Experiment.open("locked", database).reward(id, 1).counted


def test_text_outside_the_encoding_fails_only_its_own_request():
    async def submit_batch(store):
        dispatcher = Dispatcher(store)
        futures = [dispatcher.submit("shop", Choice(unit)) for unit in ("a", "é", "日本", "b")]
        return await asyncio.gather(*futures, return_exceptions=True)

    with create_database("LATIN1") as url:
        Experiment.create("shop", ["A", "B"], every_reward=True, store=url).close()
        first, second, error, last = asyncio.run(submit_batch(Store(url)))
    assert [first.unit, second.unit, last.unit] == ["a", "é", "b"]
    assert "LATIN1" in str(error)
