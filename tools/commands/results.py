"""The commands that show, check and exchange results. None of them calls a model."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from jostle.tools.commands import flags
from jostle.tools.commands.flags import DATABASE

app = typer.Typer()


@app.command()
def status(
    watch: Annotated[bool, Option("--watch", help="Refresh until Ctrl-C.")] = False,
    as_json: Annotated[bool, Option("--json", help="One JSON object.")] = False,
    db: flags.Database = DATABASE,
) -> None:
    """Show progress and the paired table so far."""
    from jostle.tools import status

    status.show(db, as_json=as_json, watch=watch)


@app.command()
def dashboard(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 is any that is free.")] = 8765,
    language: flags.PageLanguage = "en",
    db: flags.Database = DATABASE,
) -> None:
    """Serve the status, the charts and the flipped problems to a browser on this machine."""
    from jostle.tools.pages import dashboard

    dashboard.serve(db, port, language)


@app.command()
def report(
    out: Annotated[
        Path | None, Option(dir_okay=False, help="[default: jostle-report.html, beside the database]")
    ] = None,
    language: flags.PageLanguage = "en",
    figures: Annotated[Literal["svg", "pdf"] | None, Option(help="Also write each figure as a file.")] = None,
    tables: Annotated[Literal["markdown", "latex"] | None, Option(help="Also write each table as a file.")] = None,
    db: flags.Database = DATABASE,
) -> None:
    """Write the findings, figures and tables as one HTML file."""
    from jostle.tools.pages import report

    report.write(db, out, language, figures, tables)


@app.command()
def show(
    tables: Annotated[
        list[str] | None, Argument(help="Such as hypotheses, clauses or by_size.  [default: all]")
    ] = None,
    problem: Annotated[str | None, Option(help="Show one problem's nine CogMath results.")] = None,
    db: flags.Database = DATABASE,
) -> None:
    """Print tables of results."""
    from jostle.tools.tables import catalogue, text

    found = catalogue.for_problem(db, problem) if problem else catalogue.fetch(db, tables or catalogue.overview())
    print(text.plain(found) or "There is nothing to show yet.")


@app.command()
def sql(
    statement: Annotated[str, Argument(help="One SELECT.")],
    style: Annotated[Literal["table", "json", "csv"], Option("--format")] = "table",
    db: flags.Database = DATABASE,
) -> None:
    """Query the views, during a run or after it."""
    from jostle.tools import export, reader

    export.print_rows(reader.query(db, statement)[0], style)


@app.command()
def label(
    task: Annotated[Literal["audit", "code"], Argument(help="Audit the grader, or code the errors.")],
    coder: Annotated[str, Option(help="Your name. Nobody else's labels are shown.")],
    out: Annotated[Path | None, Option(dir_okay=False, help="Write an .xlsx or .csv sheet to fill in.")] = None,
    sheet: Annotated[Path | None, Option("--from", help="Take in a sheet that is filled in.")] = None,
    count: Annotated[int, Option(min=1, help="How many errors to code.")] = 100,
    suggest: Annotated[bool, Option("--suggest", help="Show the rule's code. It inflates agreement.")] = False,
    by_model: Annotated[bool, Option("--by-model", help="The coder is a model, and passes no gate.")] = False,
    db: flags.Database = DATABASE,
) -> None:
    """Label replies in the terminal, or through a spreadsheet. It resumes where you stopped."""
    from jostle.tools.label import sitting, tasks

    sitting.hold(
        tasks.Coder(task, coder.strip(), by_model, db, flags.command_line()), count, out, sheet, suggest=suggest
    )


@app.command()
def grade(file: Annotated[Path, Argument(help="Rows of question, gold and output.")]) -> None:
    """Grade a file's outputs, and print each row's id, outcome and extracted answer."""
    from jostle.tools import files

    files.grade(file)


@app.command()
def regrade(db: flags.Database = DATABASE) -> None:
    """Redo the stored grades with today's grader. No model is called."""
    from jostle.tools import files

    files.regrade(db, flags.command_line())


@app.command("import")
def import_(
    file: Annotated[Path, Argument(help="Rows of model, problem, variant, and `correct` or output and answer.")],
    setting: Annotated[str, Option(help="Names the set of problems. Files with one name are pooled.")] = "imported",
    seed: flags.Seed = 0,
    db: flags.Database = DATABASE,
    config: flags.Config = None,
) -> None:
    """Store results that were recorded elsewhere, or restore a bundle."""
    from jostle.store.records import Setting
    from jostle.tools import bundle, files
    from jostle.tools.config import hypotheses

    if bundle.is_bundle(file):
        bundle.restore(file, db, flags.command_line())
    else:
        files.import_rows(
            file, Setting("imported", f"{setting} seed={seed}", seed), hypotheses(config), db, flags.command_line()
        )


@app.command()
def export(
    view: Annotated[str, Argument(help="items, results, paired or any other view.")] = "results",
    out: Annotated[Path | None, Option(dir_okay=False, help="The file.  [default: standard output]")] = None,
    style: Annotated[
        Literal["jsonl", "csv", "parquet"] | None, Option("--format", help="[default: by the file's name, or jsonl]")
    ] = None,
    as_bundle: Annotated[bool, Option("--bundle", help="All that a paper must publish, as one zip file.")] = False,
    db: flags.Database = DATABASE,
) -> None:
    """Write a view for other programs, or the whole study for publication."""
    from jostle.tools import bundle, export

    if as_bundle:  # in `--bundle FILE`, the argument is the file
        bundle.write(db, out or Path("jostle-bundle.zip" if view == "results" else view))
    else:
        export.export(db, view, out, style)
