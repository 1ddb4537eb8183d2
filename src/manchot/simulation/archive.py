"""Results in one .npz file: plain arrays, and settings as JSON. Never a pickle. See docs/results.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.bandits.varying import problem_from
from manchot.errors import BadValueError, FileError, require_count, require_number
from manchot.files.atomic import replacing
from manchot.files.limits import parse_json
from manchot.report.formats import json_text
from manchot.simulation.bounds import Bounds
from manchot.simulation.policy_result import PolicyResult
from manchot.simulation.results import Results

FORMAT, VERSION = "manchot results", 1
Arrays = Mapping[str, np.ndarray]

_TEXTS = ("name", "engine", "call", "formula")
_BY_RUN = ("final_regret", "final_gain")
_BY_ROUND = ("regret", "regret_stderr", "best_chance")
_ARRAYS = (*_BY_RUN, *_BY_ROUND, "pulls", "chances", "single_runs")


def save(results: Results, path: str | PathLike[str]) -> None:
    """Write the file whole, or not at all."""
    write_archive(path, *pack(results))


def load(path: str | PathLike[str]) -> Any:
    """Open saved `Results`, or a study's. No code in or beside the file is run."""
    from manchot.simulation.study.results import unpack_study

    with open_archive(path) as (settings, arrays):
        return (unpack_study if "cases" in settings else unpack)(settings, arrays)


def write_archive(path: str | PathLike[str], settings: dict[str, Any], arrays: Arrays) -> None:
    """Arrays, and beside them the settings with the format's name and version."""
    text = json_text({"format": FORMAT, "version": VERSION} | settings, indent=None)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, settings=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def open_archive(path: str | PathLike[str]) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The settings and the arrays. Whatever goes wrong in the block is put down to a damaged file."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        with file:
            _require(is_zipfile(file))
            file.seek(0)
            arrays = np.load(file, allow_pickle=False)
            settings = _parse_settings(path, arrays["settings"].tobytes())
            _require(settings["format"] == FORMAT)
            if settings["version"] > VERSION:
                raise FileError(f"Cannot read {path}: a later release of manchot saved it. Upgrade manchot.")
            yield settings, arrays
    except FileError:
        raise
    except MemoryError as error:
        raise FileError(f"Cannot read {path}: it does not fit in memory, or is damaged.") from error
    except Exception as error:  # Zip, NumPy and JSON each have several ways to fail.
        raise FileError(f"Cannot read {path}: it is damaged, or is not a file of manchot results.") from error


def _parse_settings(path: str | PathLike[str], document: bytes) -> dict[str, Any]:
    try:
        return parse_json(document, "its metadata")
    except BadValueError as error:
        raise FileError(f"Cannot read {path}: {error}") from None


def pack(results: Results, prefix: str = "") -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The results as settings, and as arrays whose names start with `prefix`."""
    settings = {
        name: getattr(results, name) for name in ("horizon", "seed", "delay", "batch", "engine", "command")
    }
    settings |= {"bandit": results.bandit.describe(), "rewards": asdict(results.rewards)}
    settings["policies"] = [
        {name: getattr(policy, name) for name in (*_TEXTS, "poor_share", "best_share")} for policy in results
    ]
    arrays = {f"{prefix}rounds": results.rounds}
    for place, policy in enumerate(results):
        own = {name: getattr(policy, name) for name in _ARRAYS}
        own |= {f"{name}_bound": bound for name, bound in vars(policy.bounds).items() if bound is not None}
        if policy.max_regret is not None:
            own["max_regret"] = policy.max_regret
        arrays |= {f"{prefix}{place}.{name}": values for name, values in own.items()}
    return settings, arrays


def unpack(settings: dict[str, Any], arrays: Arrays, prefix: str = "") -> Results:
    """The inverse of `pack`, with every shape checked."""
    bandit, rounds = problem_from(settings["bandit"]), arrays[f"{prefix}rounds"]
    results = Results(
        bandit,
        Rewards(**{name: value for name, value in settings["rewards"].items() if value is not None}),
        require_count("horizon", settings["horizon"]),
        require_count("seed", settings["seed"], 0),
        rounds,
        [_policy(own, arrays, f"{prefix}{place}.") for place, own in enumerate(settings["policies"])],
        require_count("delay", settings["delay"], 0),
        require_count("batch", settings["batch"]),
        str(settings["engine"]),
        str(settings["command"]),
    )
    _require(rounds.ndim == 1 and rounds[-1] == results.horizon and results.runs > 0)
    for policy in results:
        _check_shapes(policy, results.runs, len(bandit), len(rounds))
    return results


def _policy(settings: dict[str, Any], arrays: Arrays, prefix: str) -> PolicyResult:
    fields: dict[str, Any] = {name: arrays[prefix + name] for name in _ARRAYS}
    _require(all(np.isfinite(values).all() for values in fields.values()))
    fields |= {name: str(settings[name]) for name in _TEXTS}
    poor_share = settings["poor_share"]
    return PolicyResult(
        **fields,
        poor_share=None if poor_share is None else require_number("poor_share", poor_share),
        best_share=require_number("best_share", settings["best_share"]),
        bounds=Bounds(*(arrays.get(f"{prefix}{name}_bound") for name in ("upper", "lower", "pulls"))),
        max_regret=arrays.get(f"{prefix}max_regret"),
    )


def _check_shapes(policy: PolicyResult, runs: int, arms: int, rounds: int) -> None:
    _require(all(getattr(policy, name).shape == (runs,) for name in _BY_RUN))
    _require(all(getattr(policy, name).shape == (rounds,) for name in _BY_ROUND))
    _require(policy.pulls.shape == (runs, arms) and policy.single_runs.shape[1:] == (rounds,))
    _require(policy.chances.shape in ((rounds, arms), (rounds, 0)))
    _require(policy.max_regret is None or policy.max_regret.shape == (rounds,))
    for bound, size in zip(vars(policy.bounds).values(), (rounds, rounds, arms), strict=True):
        _require(bound is None or bound.shape == (size,))


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("Not the contents of a results file.")
