"""The ledger at the start of a run."""

from decimal import Decimal

from duckdb import DuckDBPyConnection

DEFAULT_CAP = Decimal(100)


def yuan(amount: Decimal | float) -> str:
    """An amount for a person to read. A small one keeps the digits that it needs."""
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
