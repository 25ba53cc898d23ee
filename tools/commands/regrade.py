"""`jostle regrade`."""

from jostle.jobs import studies
from jostle.jobs.grading.regrading import regrade
from jostle.tools.cli import command_line
from jostle.tools.commands import flags


def command(db: flags.DatabasePath = flags.DEFAULT_DATABASE) -> None:
    database = studies.database(db)
    database.require()
    with database.transaction(command_line()) as connection:
        lines = regrade(connection, studies.grader, stale_only=False)
    print("\n".join(lines) or "No reply is stored.")
