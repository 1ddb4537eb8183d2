import asyncio
import socket
import subprocess
import sys

import httpx
import pytest

from manchot.cli import main
from manchot.live.store import Store
from manchot.server import listening
from manchot.server.app import create_app
from manchot.server.guard import LARGEST_BODY, is_loopback

CHOOSE = "/experiments/shop/choose"
TOKEN = "a-token-for-the-tests"
JSON = {"Content-Type": "application/json"}


def decisions(shop):
    return sum(arm.decisions for arm in shop.status().arms)


def test_no_other_site_can_drive_it(serve, shop):
    client = serve(no_token=True)
    port = client.base_url.port
    for headers, code in [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ]:
        response = client.post(CHOOSE, content="{}", headers=JSON | headers)
        assert response.status_code == code, headers
        assert "access-control-allow-origin" not in response.headers
    assert client.post(CHOOSE, content="{}").status_code == 415
    assert decisions(shop) == 0
    for host in (f"localhost:{port}", f"[::1]:{port}", "127.0.0.1"):
        assert client.post(CHOOSE, json={}, headers={"Host": host, "Origin": f"http://{host}"}).is_success


def test_a_token_guards_all_but_the_health_check(serve, shop):
    client = serve(TOKEN)
    del client.headers["Authorization"]
    for wrong in ("", "Bearer", f"Bearer {TOKEN}x", f"Other {TOKEN}", "Basic ?", "Basic a", b"Bearer \xe9"):
        assert client.post(CHOOSE, headers={"Authorization": wrong}).status_code == 401
    for path in ("/", "/openapi.json", "/experiments", "/experiments/shop/export"):
        assert client.get(path).headers["WWW-Authenticate"].startswith("Basic")
    assert client.get("/health").is_success
    assert decisions(shop) == 0
    assert client.post(
        CHOOSE, headers={"Authorization": f"Bearer {TOKEN}", "Host": "proxy.example"}
    ).is_success
    assert client.get("/", auth=("anyone", TOKEN)).is_success
    # A browser that remembers the password sends it for any site's page.
    assert (
        client.post(CHOOSE, auth=("", TOKEN), headers={"Origin": "https://other.example"}).status_code == 403
    )


def test_the_library_generates_a_token_by_default(shop, tmp_path):
    async def get_status_code(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return (await client.get("http://localhost/experiments")).status_code

    app = create_app(store := Store(tmp_path / "shop.db"))
    assert asyncio.run(get_status_code(app)) == 401
    with listening.Listener(store, "127.0.0.1", 0) as listener:
        assert len(listener.token) >= 32
        assert listener.token != app.state.token


def test_the_command_prints_a_generated_token_once(shop, tmp_path, monkeypatch, capsys):
    tokens = []
    monkeypatch.delenv("MANCHOT_TOKEN", raising=False)
    monkeypatch.setattr(listening.Listener, "run", lambda listener: tokens.append(listener.token))
    assert main(["serve", "--store", str(tmp_path / "shop.db"), "--port", "0"]) == 0
    assert "".join(capsys.readouterr()).count(tokens[0]) == 1


def test_a_body_has_a_limit_with_or_without_a_length(client, shop):
    largest = b"{}".ljust(LARGEST_BODY)
    for content in (largest + b" ", iter([largest, b" "])):
        assert client.post(CHOOSE, content=content, headers=JSON).status_code == 413
    assert decisions(shop) == 0
    assert client.post(CHOOSE, content=largest, headers=JSON).is_success


def test_only_loopback_is_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.0.0.2", "::1", "LocalHost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "0", "192.0.2.1", "127.0.0.1.other.example"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0", "--no-token"], "needs a token"),
        (["--host", "", "--no-token"], "needs a token"),
        (["--token", TOKEN, "--no-token"], "Give only one"),
        (["--store", ":memory:"], "cannot be ':memory:'"),
        (["--host", "0.0.0.0", "--token", "short"], "at least 16"),
        (["--host", "0.0.0.0", "--token", ""], "at least 16"),
        (["--store", "shpo.db"], "There is no store"),
        (["--store", "postgresql://me:hunter2@x@/shop"], "must look like"),
        (["--port", "70000"], "at most 65535"),
    ],
)
def test_a_refusal_comes_before_any_port_is_opened(shop, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MANCHOT_TOKEN", raising=False)
    monkeypatch.setattr(listening, "open_port", lambda *address: pytest.fail(f"opened {address}"))
    assert main(["serve", "--store", "shop.db", *options]) == 2
    assert message in (error := capsys.readouterr().err)
    assert "hunter2" not in error


def test_a_port_in_use_is_named(shop, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["serve", "--store", str(tmp_path / "shop.db"), "--port", port]) == 2
    assert f"Cannot listen on 127.0.0.1, port {port}" in capsys.readouterr().err


def test_a_missing_extra_is_named_with_its_install_command():
    script = "import sys, manchot.cli; sys.modules['fastapi'] = None; sys.exit(manchot.cli.main(['serve']))"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 2
    assert 'pip install ".[server]"' in process.stderr
