"""The routes. All are `async`: a wait in Starlette's shared thread pool would stall every experiment."""

import asyncio
from importlib.metadata import version
from operator import methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.background import BackgroundTask

from manchot.errors import ManchotError
from manchot.live.database import StoreError
from manchot.live.decisions import Choice
from manchot.live.experiment import Experiment, experiments
from manchot.live.page import overview_page, status_page
from manchot.live.store import Store
from manchot.server import bodies, replies
from manchot.server.dispatcher import Dispatcher, apply_requests
from manchot.server.guard import Guard, resolve_token
from manchot.server.replies import reply

_ONE = "/experiments/{name:path}"  # A name may hold a slash.
_REFRESH_SECONDS = 30
_ON_OVERVIEW = 20


def create_app(store: Store, token: str | None = None, *, no_token: bool = False) -> FastAPI:
    """The API on `store`. Requests must send `app.state.token`, which is `token` or else a random one.

    With `no_token` it answers any request whose Host is a loopback name, so bind it to loopback only.
    """
    token = resolve_token(token, no_token)
    app = FastAPI(
        title="manchot",
        version=version("manchot"),
        description="Live experiments. Send the server's token as `Authorization: Bearer TOKEN`.",
        responses=replies.PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        docs_url=None,  # Both pages would run another site's scripts here.
        redoc_url=None,
    )
    app.add_middleware(Guard, token=token)
    replies.explain_errors(app)
    app.state.token = token
    app.state.dispatcher = dispatcher = Dispatcher(store)
    for add_routes in (_traffic, _managing, _reading):  # Routes are tried in order: the busiest come first.
        add_routes(app, dispatcher)
    return app


def _traffic(app: FastAPI, dispatcher: Dispatcher) -> None:
    @app.post(f"{_ONE}/choose", response_model=replies.Decision)
    async def choose(name: str, body: bodies.Choice | None = None) -> Response:
        """Draw an arm. The decision is on disk before it is returned."""
        choice = Choice() if body is None else Choice(body.unit, body.available)
        return reply((await dispatcher.submit(name, choice))._asdict())

    @app.post(f"{_ONE}/reward", response_model=replies.Receipt)
    async def reward(name: str, body: bodies.Reward) -> Response:
        """Log a reward. Sending it again is harmless."""
        return reply((await dispatcher.submit(name, body.request())).to_dict())

    @app.post(f"{_ONE}/choose-many", response_model=replies.Decisions)
    async def choose_many(name: str, body: bodies.Choices) -> Response:
        """A decision for each unit, in one transaction."""

        def respond(experiment: Experiment) -> Response:
            decisions = experiment.choose_many(body.units, body.available)
            return reply({"decisions": [decision._asdict() for decision in decisions]})

        return await dispatcher.call_experiment(name, "write", respond)

    @app.post(f"{_ONE}/reward-many", response_model=replies.Receipts)
    async def reward_many(name: str, body: bodies.Rewards) -> Response:
        """Log rewards in one transaction. One that is refused does not stop the others."""

        def respond(experiment: Experiment) -> Response:
            results = apply_requests(experiment, [reward.request() for reward in body.rewards])
            return reply({"receipts": [_receipt(result) for result in results]})

        return await dispatcher.call_experiment(name, "write", respond)


def _managing(app: FastAPI, dispatcher: Dispatcher) -> None:
    @app.post("/experiments", response_model=replies.Status)
    async def create(body: bodies.NewExperiment) -> Response:
        """Start an experiment. Doing so again with the same settings is harmless."""

        def create_experiment(store: Store) -> str:
            experiments(store)  # A store that was lost must not be made afresh.
            return Experiment.create(store=store, **dict(body)).name

        name = await dispatcher.call_store("write", create_experiment)
        return await dispatcher.call_experiment(name, "read", _status)

    @app.post(f"{_ONE}/arms", response_model=replies.Status)
    async def change_arm(name: str, body: bodies.ArmChange) -> Response:
        """Add, pause, resume or retire an arm."""

        def respond(experiment: Experiment) -> Response:
            getattr(experiment, f"{body.action}_arm")(body.arm)
            return _status(experiment)

        return await dispatcher.call_experiment(name, "write", respond)

    @app.post(f"{_ONE}/conclude", response_model=replies.Status)
    async def conclude(name: str, body: bodies.Conclusion | None = None) -> Response:
        """From now on, show one arm to everyone."""

        def respond(experiment: Experiment) -> Response:
            experiment.conclude(None if body is None else body.arm)
            return _status(experiment)

        return await dispatcher.call_experiment(name, "write", respond)

    @app.post(f"{_ONE}/void", response_model=replies.Voided)
    async def void(name: str, body: bodies.Voiding) -> Response:
        """Leave decisions out of all figures. Nothing is deleted."""
        count = await dispatcher.call_experiment(name, "write", methodcaller("void", **dict(body)))
        return reply({"voided": count})

    @app.post(f"{_ONE}/void-span", response_model=replies.Voided)
    async def void_span(name: str, body: bodies.Span) -> Response:
        """Void the decisions made from `start` up to, but not including, `end`."""
        count = await dispatcher.call_experiment(name, "write", methodcaller("void_span", **dict(body)))
        return reply({"voided": count})


def _reading(app: FastAPI, dispatcher: Dispatcher) -> None:
    @app.get("/experiments", response_model=replies.Names)
    async def list_experiments() -> Response:
        """The names of the experiments, oldest first."""
        return reply({"experiments": await dispatcher.call_store("read", experiments)})

    @app.get(f"{_ONE}/status", response_model=replies.Status)
    async def status(name: str) -> Response:
        """The traffic, the means, their differences and the verdict."""
        return await dispatcher.call_experiment(name, "read", _status)

    @app.get(f"{_ONE}/page", response_class=Response, responses={200: {"content": {"text/html": {}}}})
    async def page(name: str) -> Response:
        """The status as a page, which a browser can save as one file."""
        status = await dispatcher.call_experiment(name, "read", Experiment.status)
        return HTMLResponse(await asyncio.to_thread(lambda: status_page(status, _REFRESH_SECONDS).html()))

    @app.get("/", response_class=Response, responses={200: {"content": {"text/html": {}}}})
    async def overview() -> Response:
        """The status of the latest experiments, as a page."""
        names = (await dispatcher.call_store("read", experiments))[::-1]
        statuses = await asyncio.gather(
            *(dispatcher.call_experiment(name, "read", Experiment.status) for name in names[:_ON_OVERVIEW])
        )
        html = await asyncio.to_thread(
            lambda: overview_page(statuses, names[_ON_OVERVIEW:], _REFRESH_SECONDS).html()
        )
        return HTMLResponse(html)

    @app.get(f"{_ONE}/export", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    async def export(name: str) -> Response:
        """The log of decisions, which `manchot evaluate` reads."""

        def respond(experiment: Experiment) -> Response:
            directory = TemporaryDirectory()
            experiment.export(path := Path(directory.name, "log.csv"))
            return FileResponse(
                path, media_type="text/csv", filename=path.name, background=BackgroundTask(directory.cleanup)
            )

        return await dispatcher.call_experiment(name, "export", respond)

    @app.get("/health", response_model=replies.Health)
    async def health() -> Response:
        """Whether the store answers. It needs no token, so it tells nothing more."""
        try:
            await dispatcher.call_store("health", experiments)
        except StoreError:
            return replies.problem(503, "The store cannot be used. Any other route says why.")
        return reply({"status": "ok"})


def _status(experiment: Experiment) -> Response:
    return reply(experiment.status().to_dict())


def _receipt(answer: Any) -> dict[str, object]:
    if isinstance(answer, ManchotError):
        return {"detail": str(answer), "code": replies.status_code(answer)}
    return answer.to_dict()
