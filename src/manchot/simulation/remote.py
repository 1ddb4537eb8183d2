"""Tasks for another process or machine, which has manchot but may not have the user's policy."""

import pickle
import sys
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

lazy import cloudpickle

from manchot.engines.runner import Runner, Tally
from manchot.errors import BadValueError, ManchotError
from manchot.numerics.hashing import hash_package_source
from manchot.simulation.own_code import is_users

# Unpickling a class in the process that defined it rewrites that class, which would hide later edits to
# its constants. So an executor that works in this process is handed the runner itself.
_PACKED_HERE: WeakValueDictionary[str, Runner] = WeakValueDictionary()
_PREPARING = Lock()


class Parcel(NamedTuple):
    """A job, ready to travel."""

    token: str
    """New each time, since Dask merges equal calls."""
    engines: str
    """A hash of the sender's manchot."""
    job: bytes


def pack(runner: Runner) -> Parcel:
    """The runner's job, with the code of every module of the user's own that it uses."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered and is_users(module) and vars(module).get("__name__") == name
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        parcel = Parcel(uuid4().hex, hash_package_source(), cloudpickle.dumps(runner.job))
    except (pickle.PicklingError, TypeError) as error:
        raise BadValueError(f"{runner.job.policy.name()} cannot be sent to the workers: {error}.") from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    _PACKED_HERE[parcel.token] = runner
    return parcel


def play_parcel(parcel: Parcel, tasks: Sequence[range]) -> list[Tally]:
    """What a worker runs: a tally for each range of runs."""
    with _PREPARING:
        runner = _PACKED_HERE.get(parcel.token) or _unpack(parcel)
        for task in tasks:
            runner.compile(len(task))
    return [runner.play(task.start, len(task)) for task in tasks]


@lru_cache(maxsize=16)
def _unpack(parcel: Parcel) -> Runner:
    if parcel.engines != hash_package_source():
        raise ManchotError("A worker has another version of manchot. Install the same one everywhere.")
    return Runner(pickle.loads(parcel.job))
