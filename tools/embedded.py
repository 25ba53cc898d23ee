"""A run inside a user's program, which keeps its own signals, streams and event loop."""

from concurrent.futures import ThreadPoolExecutor, wait
from decimal import Decimal, InvalidOperation

from jostle.store.errors import InputError, expected
from jostle.store.records import Setting
from jostle.tools import lock, service
from jostle.tools.host import Brake
from jostle.tools.order import Order
from jostle.tools.terminal import say


def money(amount: float | Decimal | None) -> Decimal | None:
    if amount is None:
        return None
    try:
        if 0 <= (cap := round(Decimal(str(amount)), 12)) < 10**9:
            return cap
    except InvalidOperation:
        pass
    raise InputError(f"`budget` takes an amount of CNY, such as 100 or 2.5; not {amount!r}.")


def run(order: Order) -> Setting:
    """In a thread of its own, since this one may already have a loop."""
    brake, interrupted = Brake(), False
    with ThreadPoolExecutor(1, "jostle") as thread:
        work = thread.submit(_run, order, brake)
        while not work.done():
            try:
                wait([work], timeout=0.2)
            except KeyboardInterrupt:
                brake.pull("an interrupt")
                interrupted = True
    if interrupted:
        raise KeyboardInterrupt
    if error := work.exception():
        raise expected(error) or error
    for note in (ending := work.result()).notes:
        say(note)
    if ending.trouble:
        raise ending.trouble
    return ending.setting


def _run(order: Order, brake: Brake) -> service.Ending:
    remote = service.remote(order)
    with lock.exclusive(order.database, order.command) as socket:
        return service.carry_out(order, socket, remote, brake)
