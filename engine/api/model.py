"""An API model's description, made ready to be asked."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from urllib.parse import urlsplit

from jostle.engine.api import dialect as dialects
from jostle.engine.api import secrets
from jostle.engine.api.client import Client
from jostle.engine.api.endpoint import open_endpoint, proxy_for
from jostle.engine.backend import Backend, Model, Session
from jostle.engine.catalogue import ApiSpec
from jostle.store.errors import InputError
from jostle.store.records import digest


def needs(spec: ApiSpec, keys: Mapping[str, str]) -> list[str]:
    """Lists what the user must still provide. A key itself is never shown."""
    missing = []
    if spec.api_key_env:
        variable, key = secrets.variable(spec.api_key_env), keys.get(spec.api_key_env)
        if not key:
            missing.append(f"{variable}, in the environment or in .env")
        elif not all("!" <= character <= "~" for character in key):
            missing.append(f"another key in {variable}: this one holds a space or a character that no key has")
    if spec.price is None:
        missing.append(
            "a price, per million tokens in and out: `price` in jostle.toml or, with `jostle run`, --price 2/8 in CNY, "
            "--price 0.3/1.2USD, or --price 0/0"
        )
    return missing


def identity(name: str, spec: ApiSpec) -> dict[str, object]:
    options = spec.model_dump(include={"thinking", "extra", "omit", "cap_field"}, exclude_defaults=True)
    if "extra" in options:
        options["extra"] = secrets.masked(options["extra"])
    if revision := dialects.load(spec).revision:
        options["revision"] = revision
    return {"name": name, "provider": spec.provider, "model": spec.model, **options}


def _address(url: str) -> str:
    """Returns a digest that is the same for two ways of writing one address."""
    parts = urlsplit(url)
    port = None if parts.port in (80, 443) else parts.port
    host = "localhost" if parts.hostname in ("127.0.0.1", "::1") else parts.hostname
    return digest(host, port, parts.path.rstrip("/").removesuffix("/chat/completions"))[:12]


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
                yield await Client.open(endpoint, spec, price, dialect, session)

    def check_temperature(temperature: float) -> None:
        if reason := dialect.why_not_at(spec, temperature):
            raise InputError(f"Model {name} cannot be asked at temperature {temperature:g}: {reason}.")

    return Model(
        name,
        identity(name, spec),
        spec.max_tokens,
        local=False,
        open=open_backend,
        facts=spec.facts(),
        address=_address(spec.url),
        check_temperature=check_temperature,
        # To draw only a sampling model's long replies again would favour short ones.
        cap_only_cuts=not dialect.has_thinking_budget(spec) and not dialect.always_samples(spec),
    )
