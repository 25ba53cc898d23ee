"""The ledger: each attempt at an API call, what it cost, and the cap on the total."""

from decimal import Decimal

from duckdb import DuckDBPyConnection

from jostle.store.records import now
from jostle.store.store import Store

DEFAULT_CAP = Decimal(100)


def yuan(amount: Decimal | float) -> str:
    """Writes an amount for a person to read. A small one keeps the digits that it needs."""
    whole, _, fraction = f"{amount:.{2 if abs(float(amount)) >= 1 else 6}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def reopen(db: DuckDBPyConnection, run: int, cap: Decimal | None) -> tuple[Decimal, Decimal]:
    """Charges the attempts that a killed run left open, stores `cap` if given, and returns the cap and the spend."""
    db.execute(
        """INSERT INTO raw_settlements
           SELECT run, number, reserved, true, 'the run was killed during this attempt'
           FROM raw_attempts ANTI JOIN raw_settlements USING (run, number)"""
    )
    [(stored, spent)] = db.execute("SELECT cap, cost FROM budget").fetchall()
    if cap is None:
        cap = DEFAULT_CAP if stored is None else stored
    if cap != stored:
        db.execute("INSERT INTO raw_caps VALUES (?, ?)", [run, cap])
    return cap, spent


def add_attempt(store: Store, model: str, key: str, reserved: Decimal) -> int:
    """The attempt joins the next commit. Returns its number within the run."""
    number = next(store.attempts)
    store.writer.stage({"raw_attempts": (store.run, number, model, key, now(), reserved)})
    return number


def add_settlement(store: Store, number: int, cost: Decimal, error: str | None, *, estimated: bool) -> None:
    """The settlement joins the next commit."""
    store.writer.stage({"raw_settlements": (store.run, number, cost, estimated, error)})


def largest_overrun(db: DuckDBPyConnection, model: str) -> Decimal:
    """Returns the most that one of the model's attempts has cost beyond all expectation, or 0."""
    sql = "SELECT coalesce(max(cost), 0) FROM attempts WHERE model = ? AND cost > reserved"
    [(cost,)] = db.execute(sql, [model]).fetchall()
    return Decimal(cost)
