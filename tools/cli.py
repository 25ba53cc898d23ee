"""The program's entry: its commands, and how it ends."""

import gc
import importlib
import io
import keyword
import logging
import os
import shlex
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from jostle.jobs.options import with_flags
from jostle.store.errors import Stopped, expected

log = logging.getLogger(__name__)

COMMANDS = {
    "run": "Run a study, or resume it, and print its tables.",
    "plan": "Estimate a run's calls, tokens, money and hours, without spending anything.",
    "stop": "Stop the run cleanly. The same command as before resumes it.",
    "models": "List the models, and what each still needs.",
    "items": "Print a study's questions and answers as JSON Lines.",
    "verify": "Check templates, and report every broken one.",
    "new": "Start a template from one worked problem.",
    "review": "Check templates' texts and translations in a spreadsheet, and be credited for it.",
    "templatize": "Turn your own records into templates, and report what was rejected and why.",
    "bench": "Measure speed and memory against other ways to do the same work. It takes up to two hours.",
    "status": "Show progress and the paired table so far.",
    "dashboard": "Serve the status, the charts and the flipped problems to a browser on this machine.",
    "report": "Write the findings, figures and tables as one HTML file, or as a paper.",
    "show": "Print tables of results.",
    "compare": "Pair any two models, prompts or conditions.",
    "exclude": "Take a model, a setting, a condition, an import or a problem out of the results, or list what is out.",
    "replay": "Ask a local model some stored requests again, and say whether the bytes agree.",
    "sql": "Query the views, during a run or after it.",
    "label": "Label replies in the terminal, or through a spreadsheet. It resumes where you stopped.",
    "grade": "Grade a file's outputs, and print each row's id, outcome and extracted answer.",
    "regrade": "Redo the stored grades with today's grader. No model is called.",
    "import": "Store results that were recorded elsewhere, or take in a bundle or another database.",
    "export": "Write a view for other programs, or the whole study for publication.",
}
"""Each has a file in `commands`, with a function `command`."""


def command_line() -> str:
    """Returns this command as it would be typed again."""
    return shlex.join(sys.argv).encode(errors="replace").decode()


def _how_to_resume(stop: Stopped) -> str:
    return with_flags(command_line(), {"--budget": f"{stop.budget:f}"} if stop.budget else {})


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jostle {version('jostle')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure how much of a language model's math ability survives changes that should not matter."""


def _load(name: str) -> Callable[..., None]:
    from jostle.tools import terminal

    terminal.show_messages()
    module = f"{name}_" if keyword.iskeyword(name) else name
    command: Callable[..., None] = importlib.import_module(f"jostle.tools.commands.{module}").command
    return command


def _application() -> typer.Typer:
    """Only the command that was typed is imported, so that `--help` and `status` start quickly."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    typed = next((word for word in sys.argv[1:] if not word.startswith("-")), None)
    for name, summary in COMMANDS.items():
        app.command(name, help=summary)(_load(name) if name == typed else lambda: None)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(20_000)  # each full collection walks every item, and every request in flight
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            _application()()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as in `jostle items | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        known = expected(error)
        if not known:
            raise
        log.error(f"{known}\nTo resume: {_how_to_resume(known)}" if isinstance(known, Stopped) else str(known))
        sys.exit(known.status)
