"""A scripted provider on loopback, which keeps its own bill."""

import asyncio
import json
import threading
import time
from dataclasses import dataclass
from decimal import Decimal

from aiohttp import web

from jostle.engine.api import model as api
from jostle.engine.catalogue import ApiSpec

KEY = "sk-0123456789abcdef"
PRICE = {"input": 2, "output": 8, "cached": 1}


@dataclass
class Call:
    provider: "Provider"
    http: web.Request
    body: dict
    number: int
    at: float

    @property
    def question(self):
        return self.body["messages"][-1]["content"]

    def charge(self, tokens=20):
        """Bills the request, and returns its usage."""
        prompt = len(self.question) + 10
        self.provider.bill += Decimal(2 * (prompt - 4) + 4 + 8 * tokens) / 10**6
        self.provider.usage.append((self.at, prompt + tokens))
        return {"prompt_tokens": prompt, "completion_tokens": tokens, "prompt_tokens_details": {"cached_tokens": 4}}

    async def answer(self, text="答案：1", *, finish="stop", tokens=20, usage=True, delay=0, served=None, mark="fp_1"):
        counts = self.charge(tokens)
        await asyncio.sleep(delay)
        head = {"model": served or self.provider.served, "system_fingerprint": mark}
        tail = {"usage": counts} if usage else {}
        if not self.body["stream"]:
            message = {"content": text, "reasoning_content": "想一想"}
            return web.json_response(head | tail | {"choices": [{"message": message, "finish_reason": finish}]})
        deltas = [
            {"role": "assistant", "content": None},
            {"reasoning_content": "想一想"},
            *({"content": c} for c in text),
        ]
        events = [head | {"choices": [{"delta": delta}], "usage": None} for delta in deltas]
        return await self.stream(*events, {"choices": [{"delta": {}, "finish_reason": finish}]}, {"choices": []} | tail)

    async def stream(self, *events, end=b"data: [DONE]\n\n"):
        """With no `end`, the connection is dropped."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(self.http)
        await response.write(b": keep-alive\n\n" + b"".join(map(sse, events)) + (end or b""))
        if end is None:
            self.http.transport.close()
        return response

    async def refuse(self, status, code=None, message="no", **headers):
        return web.json_response({"error": {"code": code, "message": message}}, status=status, headers=headers)

    async def fault(self, kind):
        """Some of these are billed although no usage is reported."""
        if kind == "throttle":
            return await self.refuse(429)
        if kind == "500":
            return await self.refuse(500)
        if kind == "html":
            return web.Response(status=502, text="<html><h1>Bad Gateway</h1></html>", content_type="text/html")
        wrong = {"choices": [{"delta": {"content": "答案：999\n"}}]}
        if kind == "empty":
            return await self.stream({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": self.charge(0)})
        if kind == "filtered":
            return await self.answer("答案：999", finish="SAFETY")
        if kind == "cut prompt":
            usage = self.charge() | {"prompt_tokens": 64}
            return await self.stream(wrong, {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
        usage = self.charge(self.body["max_tokens"])
        if kind == "late 502":
            return await self.refuse(502)
        if kind == "cut with usage":
            return await self.stream(wrong | {"usage": usage | {"completion_tokens": 5}}, end=None)
        if kind == "html in 200":
            return web.Response(text="<html>答案：999</html>", content_type="text/html")
        if kind == "error in 200":
            return await self.stream(wrong, wrong, {"error": {"message": "engine died"}})
        return await self.stream(wrong, end={"cut": None, "no finish": b"data: [DONE]\n\n"}[kind])


FAULTS = ["throttle", "500", "html", "html in 200", "error in 200", "cut", "no finish", "late 502", "cut with usage"]


def sse(event):
    return b"data: " + json.dumps(event, ensure_ascii=False).encode() + b"\n\n"


class Provider:
    """`script(call)` gives each response. It runs on the provider's own thread."""

    def __init__(self):
        self.script = Call.answer
        self.served = "served-1"
        self.calls, self.usage = [], []
        self.bill = Decimal(0)
        self.inside = self.most_inside = self.port = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._runner = None

    async def _handle(self, request):
        call = Call(self, request, await request.json(), len(self.calls), time.monotonic())
        self.calls.append(call)
        self.inside += 1
        self.most_inside = max(self.most_inside, self.inside)
        try:
            return await self.script(call)
        except ConnectionError:
            return web.Response()
        finally:
            self.inside -= 1

    def start(self):
        async def start():
            app = web.Application()
            app.router.add_post("/v1/chat/completions", self._handle)
            self._runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True)
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
            self.port = self._runner.addresses[0][1]

        asyncio.run_coroutine_threadsafe(start(), self._loop).result()

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()

    def __enter__(self):
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def model(self, name="api", **fields):
        defaults = {"url": self.url, "model": "m", "api_key_env": "KEY", "price": PRICE, "max_tokens": 100}
        return api.prepare(name, ApiSpec(**defaults | fields), {"KEY": KEY})

    def toml(self, *more):
        fields = [f'url = "{self.url}"', 'model = "m"', "price = { input = 2, output = 8, cached = 1 }"]
        return "\n".join([*fields, "max_tokens = 100", *more])
