"""What the server answers, errors included."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, create_model
from starlette.exceptions import HTTPException

from manchot.errors import BadValueError, ManchotError
from manchot.live import status
from manchot.live.database import ConflictError, NotFoundError

_STATUS_CODES = {NotFoundError: 404, ConflictError: 409, BadValueError: 422, ManchotError: 503}
_MEANINGS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site.",
    404: "No such experiment, decision or unit.",
    409: "The store already says otherwise.",
    413: "The body is too large.",
    415: "The body is not declared as JSON.",
    422: "A value is wrong.",
    503: "The store is busy, full or lost. Try again.",
}


class Problem(BaseModel):
    detail: str


class Decision(BaseModel):
    id: str = Field(description="Send it back with the reward.")
    arm: str
    probability: float = Field(description="The chance with which this arm was drawn.")
    unit: str | None


class Receipt(BaseModel):
    id: str
    outcome: Literal["counted", "late", "early", "void", "replacement"]
    repeated: bool = Field(description="The log already held this reward, so nothing changed.")
    counted: bool
    message: str


class Refusal(Problem):
    code: int = Field(description="The HTTP status that this reward would have had alone.")


class Decisions(BaseModel):
    decisions: list[Decision]


class Receipts(BaseModel):
    receipts: list[Receipt | Refusal] = Field(description="One for each reward, in order.")


class Names(BaseModel):
    experiments: list[str]


class Voided(BaseModel):
    voided: int


class Health(BaseModel):
    status: Literal["ok"]


_STATUS_FIELDS: dict[str, Any] = {field.name: field.type for field in fields(status.Status)}
Status = create_model("Status", summary=str, **_STATUS_FIELDS)

PROBLEMS: dict[int | str, dict[str, Any]] = {
    code: {"model": Problem, "description": meaning} for code, meaning in _MEANINGS.items()
}


def reply(content: object, code: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """JSON that skips FastAPI's second validation. It is ASCII, so that any text can be quoted."""
    return Response(json.dumps(content), code, headers, "application/json")


def problem(code: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply({"detail": detail}, code, headers)


def status_code(error: ManchotError) -> int:
    return next(code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))


def explain_errors(app: FastAPI) -> None:
    """Make every error a `Problem`."""

    @app.exception_handler(ManchotError)
    async def ours(request: Request, error: ManchotError) -> Response:
        return problem(status_code(error), str(error))

    @app.exception_handler(HTTPException)
    async def of_http(request: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def of_shape(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return problem(400, f"The body is not JSON: {first['ctx']['error']}.")
        return problem(422, f"{'.'.join(map(str, first['loc'])):.200}: {first['msg']}.")
