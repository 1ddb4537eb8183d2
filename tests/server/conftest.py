from contextlib import ExitStack
from threading import Thread

import pytest

from manchot import Experiment
from manchot.live.store import Store

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")


@pytest.fixture
def shop(tmp_path):
    with Experiment.create("shop", ["A", "B"], every_reward=True, seed=0, store=tmp_path / "shop.db") as made:
        yield made


@pytest.fixture
def serve(shop, tmp_path):
    """Starts a real server on loopback, and gives a client that sends its token."""
    from manchot.server.listening import Listener

    def start(token=None, timeout=10, store=tmp_path / "shop.db", no_token=False):
        listener = stack.enter_context(
            Listener(Store(store, timeout), "127.0.0.1", 0, token, no_token=no_token)
        )
        (thread := Thread(target=listener.run)).start()
        stack.callback(thread.join)
        stack.callback(listener.stop)
        headers = {} if no_token else {"Authorization": f"Bearer {listener.token}"}
        return stack.enter_context(
            httpx.Client(base_url=listener.url, headers=headers, trust_env=False, timeout=60)
        )

    with ExitStack() as stack:
        yield start


@pytest.fixture
def client(serve):
    return serve()
