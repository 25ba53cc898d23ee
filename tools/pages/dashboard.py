"""`jostle dashboard`: the status, live, on loopback. It only reads, as any other reader does."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web

from jostle.store.errors import InputError
from jostle.store.query import literal
from jostle.tools import reader, status
from jostle.tools.pages import figures, html, report
from jostle.tools.terminal import say

_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'self'; "
    "connect-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_CELL = ("study", "setting", "condition", "model", "kind")
_PAGE = 20

_Query = Mapping[str, str]
_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _home(database: Path, query: _Query, language: str) -> str:
    state = status.read(database, language)
    data = {table.name: table.data for table in state.results}
    charts = figures.charts_of(data | {"timeline": reader.query(database, "FROM timeline")[0].dicts()}, language)

    def link(row: _Query) -> str:
        return "/flips?" + urlencode({key: row[key] for key in _CELL} | {"language": language})

    return html.render("dashboard.html", language, state=state, charts=charts, link=link)


def _flips(database: Path, query: _Query, language: str) -> str:
    cell = {key: query.get(key, "") for key in _CELL}
    where = " AND ".join(f"{key} = {literal(value)}" for key, value in cell.items())
    page = query.get("page", "0")
    start = _PAGE * int(page) if page.isdecimal() and len(page) < 7 else 0
    counts, found = reader.query(
        database,
        f"SELECT count(*) FILTER (lost), count(*) FILTER (NOT lost) FROM flips WHERE {where}",
        f"FROM flips WHERE {where} ORDER BY lost DESC, problem, variant, sample LIMIT {_PAGE} OFFSET {start}",
    )
    [(lost, gained)] = counts.rows
    following = urlencode(cell | {"language": language, "page": start // _PAGE + 1}) * (start + _PAGE < lost + gained)
    return html.render(
        "flips.html", language, cell=cell, flips=found.dicts(), lost=lost, gained=gained, following=following
    )


def _report(database: Path, query: _Query, language: str) -> str:
    return report.build(database, language).page


def _application(database: Path, default_language: str) -> web.Application:
    one_at_a_time = asyncio.Lock()  # a run needs the cores more

    @web.middleware
    async def guard(request: web.Request, handler: _Handler) -> web.StreamResponse:
        """Another name for this address is a foreign page's way to read it (DNS rebinding)."""
        host = request.headers.get("Host", "").lower()
        if not any(
            host == name or (host.startswith(f"{name}:") and host[len(name) + 1 :].isdecimal()) for name in _HOSTS
        ):
            raise web.HTTPForbidden(text="The dashboard answers only as 127.0.0.1 or localhost.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    def page(make: Callable[[Path, _Query, str], str]) -> _Handler:
        async def handle(request: web.Request) -> web.Response:
            language = "zh" if request.query.get("language", default_language) == "zh" else "en"
            try:
                async with one_at_a_time:
                    body = await asyncio.to_thread(make, database, request.query, language)
            except InputError as error:  # such as there being no database yet
                body = html.render("waiting.html", language, message=str(error))
            return web.Response(body=body.encode(errors="replace"), content_type="text/html", charset="utf-8")

        return handle

    async def script(_: web.Request) -> web.Response:
        return web.Response(body=Path(__file__).with_name("live.js").read_bytes(), content_type="text/javascript")

    application = web.Application(middlewares=[guard])
    routes = {"/": page(_home), "/flips": page(_flips), "/report": page(_report), "/live.js": script}
    application.add_routes(web.get(path, handler) for path, handler in routes.items())
    return application


def serve(database: Path, port: int, language: str) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port, or 0 for any."
        ) from error
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    say("Open that address in a browser. Ctrl-C ends the dashboard, and no run.")
    with contextlib.suppress(KeyboardInterrupt):
        web.run_app(_application(database, language), sock=listener, print=None, access_log=None)
