"""From a model's description to a model that can be asked, wherever it runs."""

from collections.abc import Mapping

from jostle.engine.api import model as api
from jostle.engine.backend import Model
from jostle.engine.catalogue import ApiSpec, Spec
from jostle.engine.cluster import model as cluster
from jostle.engine.local import model as local


def check(name: str, spec: Spec, keys: Mapping[str, str]) -> None:
    """Refuses at once what would otherwise be found only after other work, such as a missing key."""
    if isinstance(spec, ApiSpec):
        api.check(name, spec, keys)


def prepare(name: str, spec: Spec, keys: Mapping[str, str], *, on_cluster: bool = False) -> Model:
    """For a local model this may download its weights, and compile the kernels."""
    if isinstance(spec, ApiSpec):
        return api.prepare(name, spec, keys)
    if on_cluster:
        return cluster.prepare(name, spec)
    return local.prepare(name, spec)


def identity(name: str, spec: Spec) -> Mapping[str, object]:
    """Returns what a request says of the model. It needs no key, but does need a local model's file."""
    if isinstance(spec, ApiSpec):
        return api.identity(name, spec)
    return local.describe(name, spec).identity
