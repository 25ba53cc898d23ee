"""Joining a Ray cluster, and moving a local model onto it."""

import contextlib
import importlib.util
import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from jostle.engine.backend import Model
from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import model as local
from jostle.engine.local import weights
from jostle.store.errors import InputError


@contextlib.contextmanager
def joined(address: str) -> Iterator[None]:
    """A program that has called `ray.init` itself keeps its connection."""
    if not importlib.util.find_spec("ray"):
        raise InputError("--ray needs Ray. Install jostle with its extra `ray`; in a checkout: pip install -e '.[ray]'")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    if ray.is_initialized():
        yield
        return
    if address != "auto":
        _check_reachable(address)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(f"Ray at {address} cannot be joined from this machine: {error}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)  # Ray's own would exit at once
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray tries a wrong address for many minutes, and for an empty one starts a cluster of its own."""
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise InputError(f"--ray takes the head node's HOST:PORT, or `auto`; not {address!r}.") from None
    except OSError as error:
        raise InputError(f"No Ray head answers at {address} ({error}). Start one: ray start --head") from error


def prepare(name: str, spec: LocalSpec) -> Model:
    """The model has the same identity as when it runs locally, so a run may move between a cluster and one machine."""
    from jostle.engine.cluster.roster import open_fleet

    model = local.describe(name, spec)
    path = weights.locate(name, spec)
    sha256 = str(model.identity["sha256"])
    return replace(
        model,
        on_cluster=True,
        open=lambda session: open_fleet(path, sha256, spec, session),
    )
