"""Who may talk to the server, and how much they may say. Plain ASGI, since it runs for every request."""

import re
import secrets
from base64 import b64decode
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from manchot.errors import BadValueError
from manchot.server.replies import problem

LARGEST_BODY = 2**20

_TOKEN = re.compile(r"[!-~]{16,}")
_PORT = re.compile(rb":[0-9]*$")
_TOO_LARGE = f"A request's body holds at most {LARGEST_BODY:,} bytes. Send smaller batches."
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="manchot"'}  # A browser then asks for the token.

Headers = dict[bytes, bytes]


def resolve_token(token: str | None, no_token: bool) -> str | None:
    """The token that requests must send: `token`, or else a random one. None only if `no_token` is set."""
    if token is None:
        return None if no_token else secrets.token_hex(24)
    if no_token:
        raise BadValueError("--no-token contradicts the token in --token or MANCHOT_TOKEN. Give only one.")
    if not _TOKEN.fullmatch(token):
        raise BadValueError("A token is at least 16 ASCII characters, with no space. Use a random one.")
    return token


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = dict(scope["headers"])
            if (
                refusal := self._stranger(headers, scope["path"])
                or _other_site(headers)
                or _bad_body(headers)
            ):
                reply = problem(*refusal, _CHALLENGE if refusal[0] == 401 else None)
                return await reply(scope, receive, send)
            if b"transfer-encoding" in headers:
                receive = _limited(receive)
        return await self._app(scope, receive, send)

    def _stranger(self, headers: Headers, path: str) -> tuple[int, str] | None:
        if self._token is None:
            # Any site can make its own name resolve to 127.0.0.1, but the browser still sends that name.
            if not _names_loopback(headers.get(b"host", b"")):
                return (
                    403,
                    "With --no-token the server answers only to localhost. A proxy needs a token.",
                )
        elif path != "/health" and not compare_digest(_secret(headers), self._token):
            return 401, "Send the token as 'Authorization: Bearer TOKEN', or as the password in a browser."
        return None


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    return is_loopback(_PORT.sub(b"", host).strip(b"[]").decode("latin-1"))


def _secret(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"basic":
        return credentials.strip() if scheme.lower() == b"bearer" else b""
    try:
        return b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


def _other_site(headers: Headers) -> tuple[int, str] | None:
    """Another site may link to a page, and do nothing else."""
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.partition(b"://")[2].lower() != headers.get(b"host", b"").lower()
    elsewhere = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    if foreign or (elsewhere and headers.get(b"sec-fetch-dest") != b"document"):
        return 403, "Another site's page may not use this server. Call it from your own back end."
    return None


def _bad_body(headers: Headers) -> tuple[int, str] | None:
    if (length := int(headers.get(b"content-length", 0))) > LARGEST_BODY:
        return 413, _TOO_LARGE
    # A browser sends JSON to another site only with its consent, which this server never gives.
    kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if (length or b"transfer-encoding" in headers) and kind != b"application/json":
        return 415, "Send JSON, with the header 'Content-Type: application/json'."
    return None


def _limited(receive: Receive) -> Receive:
    """For a body that comes in chunks, with no length to check beforehand."""
    received = 0

    async def limited() -> Message:
        nonlocal received
        message = await receive()
        if (received := received + len(message.get("body", b""))) > LARGEST_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return limited
