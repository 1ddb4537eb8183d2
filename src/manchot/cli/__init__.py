"""The command line: parse, call, print. Command modules import the numerical code lazily."""

import atexit
import errno
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated
lazy from importlib.metadata import version

import typer

from manchot.cli.options import say
from manchot.cli.parsing import Command, Group, with_groups_spread
from manchot.errors import ManchotError

# Each is a module of this package with a `command` function, or a `commands` Typer for a group.
COMMANDS = [
    "simulate",
    "show",
    "trace",
    "exact",
    "bounds",
    "evaluate",
    "identify",
    "live",
    "serve",
    "policies",
]

_READER_LEFT, _USER_ERROR, _INTERRUPTED = 1, 2, 130
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second.


def main(arguments: list[str] | None = None) -> int:
    """Run `manchot`, and return its exit status."""
    if arguments is None:
        # The process is ours. Searching the libraries for cycles, as they load and at exit, would take much
        # of a short command's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    words = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, TextIOWrapper):
        # Windows redirects in a code page that lacks most signs.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _application(words)(words or ["--help"], prog_name="manchot", standalone_mode=False)
        sys.stdout.flush()
    except ManchotError as error:
        say(f"Error: {error}")
        return _USER_ERROR
    except typer.TyperException as error:
        return _misused(error)
    except KeyboardInterrupt, typer.Abort:
        return _INTERRUPTED
    except OSError as error:
        if error.filename or error.errno not in (*_CLOSED_PIPE, errno.ENOSPC):
            raise
        return _output_lost(error)
    return status or 0


def _application(words: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=Group,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [name for name in COMMANDS if name in words[:1]] or COMMANDS:
        module = import_module(f"{__name__}.{name}")
        if hasattr(module, "commands"):
            for entry in module.commands.registered_commands:
                entry.cls, entry.callback = Command, with_groups_spread(entry.callback)
            app.add_typer(module.commands, name=name)
        else:
            app.command(name, cls=Command)(with_groups_spread(module.command))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"manchot {version('manchot')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """K-armed bandits: simulate, solve exactly, run live, replay on logs.

    Start with: manchot simulate 0.5 0.2 0.6
    """


def _output_lost(error: OSError) -> int:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit.
    if error.errno in _CLOSED_PIPE:
        return _READER_LEFT
    say(f"Error: Cannot write the output: {error.strerror}.")
    return _USER_ERROR


def _misused(error: typer.TyperException) -> int:
    message, context = error.format_message(), getattr(error, "ctx", None)
    if message.startswith("Usage:"):  # A group with no command answers with its help.
        say(message)
    else:
        say(f"Error: {message}" + (f"\nSee: {context.command_path} --help" if context else ""))
    return _USER_ERROR
