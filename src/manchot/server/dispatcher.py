"""Runs blocking calls on a store in threads, so that a locked experiment delays only its own requests."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from anyio import CapacityLimiter, to_thread

from manchot.errors import BadValueError
from manchot.live.database import StoreError
from manchot.live.decisions import Choice
from manchot.live.experiment import Experiment
from manchot.live.outcomes import Reward
from manchot.live.store import Store

type Queue = Literal["batch", "write", "read", "export", "health"]

_THREADS_PER_QUEUE = 4


class Dispatcher:
    """Holds one `Experiment` for each name. The store and each experiment have their own queues of calls.

    Attributes:
        call_count: how many calls are queued or running.
        is_closed: once set, a call that has not started raises `StoreError`.
    """

    def __init__(self, store: Store) -> None:
        self.call_count = 0
        self.is_closed = False
        self._store = store
        self._experiments: dict[str, Experiment] = {}
        self._limiters: dict[tuple[str | None, Queue], CapacityLimiter] = defaultdict(
            lambda: CapacityLimiter(_THREADS_PER_QUEUE)
        )
        self._batches: dict[str, list[tuple[Choice | Reward, asyncio.Future]]] = {}
        self._batch_tasks: set[asyncio.Task] = set()

    async def call_store[T](self, queue: Queue, function: Callable[[Store], T]) -> T:
        """Call `function`, which must lock no experiment."""
        return await self._run_in_thread(None, queue, lambda: function(self._store))

    async def call_experiment[T](self, name: str, queue: Queue, function: Callable[[Experiment], T]) -> T:
        """Call `function` on the shared handle of the experiment `name`."""
        experiment = self._experiments.get(name) or await self.call_store("read", lambda _: self._open(name))
        try:
            return await self._run_in_thread(experiment.name, queue, lambda: function(experiment))
        except StoreError:
            self._experiments.pop(experiment.name, None)  # The store may have been replaced.
            raise

    def submit(self, name: str, request: Choice | Reward) -> asyncio.Future:
        """The decision or receipt, once on disk. Requests that arrive during a transaction share the next."""
        loop = asyncio.get_running_loop()
        if name not in self._batches:
            self._batches[name] = []
            task = loop.create_task(self._commit_batches(name))
            self._batch_tasks.add(task)  # The loop holds tasks weakly.
            task.add_done_callback(self._batch_tasks.discard)
        self._batches[name].append((request, future := loop.create_future()))
        return future

    def _open(self, name: str) -> Experiment:
        experiment = self._experiments.get(name) or Experiment.open(name, self._store)
        return self._experiments.setdefault(experiment.name, experiment)

    async def _run_in_thread[T](self, name: str | None, queue: Queue, function: Callable[[], T]) -> T:
        deadline = time.monotonic() + self._store.timeout

        def run() -> T:
            if self.is_closed:
                raise StoreError("The server is shutting down. Send the request again.")
            if time.monotonic() > deadline:  # Otherwise the timeouts of queued calls would add up.
                raise self._store.build_timeout_error()
            return function()

        self.call_count += 1
        try:
            return await to_thread.run_sync(run, limiter=self._limiters[name, queue])
        finally:
            self.call_count -= 1

    async def _commit_batches(self, name: str) -> None:
        while batch := self._batches[name]:
            self._batches[name] = []
            requests, futures = zip(*batch, strict=True)
            try:
                results = await self.call_experiment(
                    name, "batch", partial(apply_requests, requests=requests)
                )
            except Exception as error:
                results = [error] * len(batch)
            for future, result in zip(futures, results, strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
        del self._batches[name]


def apply_requests(experiment: Experiment, requests: Sequence[Choice | Reward]) -> list[Any]:
    """`Experiment.apply`, in which text that the database's encoding rejects fails only its own request."""
    try:
        return experiment.apply(requests)
    except BadValueError as error:
        if len(requests) <= 1:
            return [error] * len(requests)
    middle = len(requests) // 2
    committed = apply_requests(experiment, requests[:middle])
    try:
        return committed + apply_requests(experiment, requests[middle:])
    except StoreError as error:
        return committed + [error] * (len(requests) - middle)
