"""Opening the port, once it is known to be safe."""

import asyncio
import os
import socket

import uvicorn
from fastapi import FastAPI

from manchot.errors import BadValueError, require_count
from manchot.live.experiment import experiments
from manchot.live.store import Store
from manchot.server.app import create_app
from manchot.server.guard import is_loopback

_SHUTDOWN_GRACE_SECONDS = 2.0


class Listener:
    """A server whose port is open, so that requests queue until `run` takes them.

    Attributes:
        token: what requests must send. It is generated if none was given, and None only with `no_token`.
    """

    def __init__(
        self, store: Store, host: str, port: int, token: str | None = None, *, no_token: bool = False
    ) -> None:
        if no_token and not is_loopback(host):
            raise BadValueError(
                f"Other machines could reach {host!r}, so it needs a token.\nLeave out --no-token or --host."
            )
        app = create_app(store, token, no_token=no_token)
        self.token: str | None = app.state.token
        experiments(store)  # A mistyped store is an error now, not at the first request.
        self._socket = open_port(host, require_count("The port", port, 0, 65535))
        self._server = server_of(app)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        """Serve until Ctrl-C, SIGTERM or `stop`. Requests that have reached the store get their answers."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def __enter__(self) -> Listener:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()


def open_port(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise BadValueError(f"Cannot listen on {host}, port {port}: {cause}.") from None
    # asyncio sets this only on sockets of its own. Without it each reply waits 40 ms for an acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def server_of(app: FastAPI) -> uvicorn.Server:
    return _Server(uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False, ws="none"))


class _Server(uvicorn.Server):
    """Bounds the shutdown. Uvicorn's `timeout_graceful_shutdown` would also cancel requests in mid-commit."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        graceful_shutdown = asyncio.create_task(super().shutdown(sockets))
        await asyncio.wait([graceful_shutdown], timeout=_SHUTDOWN_GRACE_SECONDS)
        if dispatcher := getattr(self.config.app.state, "dispatcher", None):  # type: ignore[union-attr]
            dispatcher.is_closed = True
            while dispatcher.call_count and not graceful_shutdown.done():
                await asyncio.sleep(0.05)
        await asyncio.wait([graceful_shutdown], timeout=_SHUTDOWN_GRACE_SECONDS)  # To send the responses.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await graceful_shutdown
