"""The program's entry: its commands, and how it ends."""

import io
import os
import signal
import sys
from typing import Annotated

import typer
from typer import Option

from jostle.store.errors import Stopped, expected
from jostle.tools.commands import flags, results, work

app = typer.Typer(
    help="Measure how much of a language model's math ability survives changes that should not matter.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(work.app)
app.add_typer(results.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jostle {version('jostle')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as in `jostle items | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if not (known := expected(error)):
            raise
        from jostle.tools.terminal import say

        say(f"{known}\nTo resume: {flags.command_line()}" if isinstance(known, Stopped) else str(known))
        sys.exit(known.status)
