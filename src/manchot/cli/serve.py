"""`manchot serve`: a store's experiments over HTTP."""

from typing import Annotated

import typer

from manchot.cli.live.shared import StoreOptions, answer
from manchot.cli.options import Json, count_option
lazy from manchot.server.listening import Listener


def command(
    where: StoreOptions,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, count_option("--port", help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            envvar="MANCHOT_TOKEN",
            help="The secret that requests must send. By default a random one, which is printed. "
            "Prefer the variable, which other users cannot see.",
        ),
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Require no token. Only on loopback, and never behind a proxy.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Serve the experiments of a store: an HTTP API and status pages."""
    with Listener(where.connect(), host, port, token, no_token=no_token) as listener:
        url = listener.url
        message, data = f"Serving on {url}, whose API is at {url}/openapi.json. Ctrl-C stops.", {"url": url}
        if token is None and listener.token is not None:
            message += f" Generated token: {listener.token}"
            data["token"] = listener.token
        answer(message, data, as_json)
        listener.run()
