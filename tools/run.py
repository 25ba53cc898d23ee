"""`jostle run`: from an order to a finished table."""

import gc
import signal
from pathlib import Path

from jostle.store.errors import InputError
from jostle.tools import lock, night, reader, service, summary
from jostle.tools.order import Order
from jostle.tools.tables import catalogue
from jostle.tools.tables.text import plain
from jostle.tools.terminal import log, say


def run(order: Order) -> None:
    """Prints the paired table, and then raises Stopped if work is left. Bad input is refused before any is done."""
    remote = service.remote(order)
    gc.set_threshold(20_000)  # each full collection walks every item, and every request in flight
    with lock.exclusive(order.database, order.command) as socket, night.unattended(order.database, order.command):
        with night.until(order.end):
            ending = service.carry_out(order, socket, remote)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it is ending, and a late `jostle stop` may not cost the report
        tables = plain(catalogue.fetch(order.database, ending.tables, ending.setting, spill=True)) or _no_table(ending)
        log(f"\n{tables}")
        print(tables, flush=True)
        for line in (*summary.budget(reader.query(order.database, "FROM budget")[0].dicts()), *ending.notes):
            say(line)
        if order.report:
            _report(order.database)
        if ending.trouble:
            raise ending.trouble
        log("Finished.")


def _report(database: Path) -> None:
    from jostle.tools.pages import report

    try:
        report.write(database, spill=True)
    except InputError as error:
        say(f"The results are stored, but the report was not written: {error}")


def _no_table(ending: service.Ending) -> str:
    return (
        "No complete result yet." if ending.tables else "To get the replies: jostle export results --out replies.jsonl"
    )
