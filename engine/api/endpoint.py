"""One HTTP exchange with a provider, and what to make of it."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import anyio
import orjson

from jostle.engine.api.dialect import Dialect, FaultClass
from jostle.engine.api.reply import ApiError, Malformed, Reply, decode, read_error, whole
from jostle.engine.catalogue import ApiSpec
from jostle.store.errors import InputError
from jostle.store.records import Request

BODY_BYTES, BYTES_PER_TOKEN = 4 << 20, 1 << 10
"""A body may have the first, and the second for each token that the request allows."""
_CONNECT_SECONDS = 20
_ERROR_BYTES = 64 << 10
_GATEWAY_TIMEOUTS = (504, 524)


@dataclass
class Fault(Exception):
    """An attempt that gave no reply."""

    verdict: FaultClass
    reason: str
    billable: bool = False
    """The provider may have done the work."""
    outage: bool = False
    """It says that the service is away, and nothing about this request."""
    retry_after: float | None = None


def proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. aiohttp would look them up again for every request."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.startswith(("http://", "https://")):
        raise InputError(f"The proxy for {parts.hostname} is not an HTTP proxy. Set HTTPS_PROXY to one, or NO_PROXY.")
    return proxy


class Endpoint:
    def __init__(self, http: aiohttp.ClientSession, spec: ApiSpec, dialect: Dialect, key: str | None) -> None:
        self._http, self._spec, self._dialect, self._key = http, spec, dialect, key
        self._url = spec.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._proxy = proxy_for(spec.url)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})

    def clean(self, text: object) -> str:
        """A server's text, fit to store. A short key, such as "EMPTY", is no secret and may be an ordinary word."""
        result = whole(str(text))
        return result.replace(self._key, "[key]") if self._key and len(self._key) >= 8 else result

    async def call(self, request: Request, reply: Reply) -> None:
        """Fills `reply`, or raises Fault. Either way `reply.usage` holds what the provider reported."""
        try:
            await self._exchange(request, reply)
            self._check(reply)
        except Fault as fault:
            reason = re.sub(r"://[^/\s]*@", "://", self.clean(fault.reason))  # a proxy's password
            fault.reason = " ".join(reason.split())[:300]
            raise fault from None

    async def _exchange(self, request: Request, reply: Reply) -> None:
        body = orjson.dumps(self._dialect.body(self._spec, request))
        try:
            async with asyncio.timeout(self._spec.timeout):
                async with self._http.post(
                    self._url, data=body, headers=self._headers, proxy=self._proxy, allow_redirects=False
                ) as response:
                    if response.status != 200:
                        raise await self._refusal(response)
                    await self._read(response, reply, BODY_BYTES + BYTES_PER_TOKEN * request.max_tokens)
        except aiohttp.ClientConnectorCertificateError as error:
            raise Fault("provider", str(error)) from error
        except aiohttp.ClientHttpProxyError as error:
            verdict: FaultClass = "retry" if error.status >= 500 else "provider"
            raise Fault(verdict, f"the proxy answered HTTP {error.status}", outage=True) from error
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Fault("retry", str(error), outage=True) from error
        except Malformed as error:
            raise Fault("retry", f"the reply is no chat completion: {error}", billable=True) from error
        except (aiohttp.ClientError, OSError) as error:
            if reply.finish_reason:
                return  # only the usage, or the end mark, was lost
            if not isinstance(error, TimeoutError):
                raise Fault("retry", f"the connection broke: {error}", billable=True) from error
            reason = f"no complete reply within the `timeout` of {self._spec.timeout:g} seconds"
            raise Fault("job" if len(reply.times) > 1 else "retry", reason, billable=True) from error

    @staticmethod
    async def _read(response: aiohttp.ClientResponse, reply: Reply, limit: int) -> None:
        size = 0
        while not reply.ended and (data := await response.content.readany()):
            if (size := size + len(data)) > limit:
                raise Fault("job", f"the reply is larger than the limit of {limit:,} bytes", billable=True)
            reply.feed(data)
        if not response.content.at_eof():  # the connection is kept for the next request only if its body is read
            with anyio.move_on_after(1):
                while await response.content.readany():
                    pass
        reply.close()

    async def _refusal(self, response: aiohttp.ClientResponse) -> Fault:
        body = b""
        with suppress(aiohttp.ClientError, OSError), anyio.move_on_after(10):
            while len(body) < _ERROR_BYTES and (data := await response.content.readany()):
                body += data
        found = None
        with suppress(Malformed):
            found = read_error(decode(body))
        found = found or ApiError(re.sub(r"<[^<>]*>", " ", body.decode(errors="replace")), set(), None)
        return Fault(
            self._dialect.classify(response.status, found.codes, found.message),
            f"HTTP {response.status} {_describe(found)}",
            billable=response.status in _GATEWAY_TIMEOUTS,
            outage=response.status > 501,
            retry_after=_retry_after(response.headers),
        )

    def _check(self, reply: Reply) -> None:
        """HTTP 200 is not success, and neither is [DONE]."""
        if found := reply.error:
            verdict = self._dialect.classify(found.status or 200, found.codes, found.message)
            begun = len(reply.times) > 1 or (bool(reply.streamed) and verdict in ("retry", "job"))
            raise Fault(verdict, f"an error inside HTTP 200 {_describe(found)}", billable=begun)
        if not reply.finish_reason:
            raise Fault("retry", "the reply ended with no finish reason", billable=True)
        if refused := self._dialect.finish.get(str(reply.finish_reason)):
            raise Fault(refused, f"the reply ended with the finish reason {reply.finish_reason}", billable=True)


def _describe(found: ApiError) -> str:
    return f"({', '.join(sorted(found.codes))}): {found.message}" if found.codes else found.message


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * scale
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


@asynccontextmanager
async def open_endpoint(spec: ApiSpec, dialect: Dialect, key: str | None) -> AsyncIterator[Endpoint]:
    timeout = aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS)
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield Endpoint(http, spec, dialect, key)
