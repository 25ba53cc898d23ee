"""An API model's description, made ready to be asked."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext

from jostle.engine.api import dialect as dialects
from jostle.engine.api.client import Client
from jostle.engine.api.endpoint import open_endpoint, proxy_for
from jostle.engine.backend import Backend, Model, Session
from jostle.engine.catalogue import ApiSpec
from jostle.store import plans
from jostle.store.errors import InputError


def needs(spec: ApiSpec, keys: Mapping[str, str]) -> list[str]:
    """What the user must still provide. A key itself is never shown."""
    missing = []
    if spec.api_key_env and not (key := keys.get(spec.api_key_env)):
        missing.append(f"{spec.api_key_env}, in the environment or in .env")
    elif spec.api_key_env and key and not all("!" <= character <= "~" for character in key):
        missing.append(f"another {spec.api_key_env}: this one holds a space or a character that no key has")
    if spec.price is None:
        missing.append("a price in jostle.toml, in CNY per million tokens: price = { input = 0, output = 0 } if free")
    return missing


def identity(name: str, spec: ApiSpec) -> dict[str, object]:
    options = spec.model_dump(include={"thinking", "extra", "omit", "cap_field"}, exclude_defaults=True)
    return {"name": name, "provider": spec.provider, "model": spec.model, **options}


def check(name: str, spec: ApiSpec, keys: Mapping[str, str]) -> None:
    if missing := needs(spec, keys):
        raise InputError(f"Model {name} needs {'; and '.join(missing)}.")
    proxy_for(spec.url)  # refuses an unusable one before any work starts


def prepare(name: str, spec: ApiSpec, keys: Mapping[str, str]) -> Model:
    check(name, spec, keys)
    dialect, price = dialects.load(spec), spec.price
    assert price

    @asynccontextmanager
    async def open_backend(session: Session) -> AsyncIterator[Backend]:
        with nullcontext() if price.free else session.budget.spender(session.label):
            async with open_endpoint(spec, dialect, keys.get(spec.api_key_env or "")) as endpoint:
                client = Client(endpoint, spec, price, dialect, session)
                client.replies, client.cut_off = await session.store.scan(lambda db: plans.cut_off(db, session.label))
                yield client

    return Model(name, identity(name, spec), spec.max_tokens, local=False, open=open_backend, facts=spec.facts())
