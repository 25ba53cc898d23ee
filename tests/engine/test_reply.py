import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jostle.engine.api.endpoint import _retry_after
from jostle.engine.api.reply import Reply, Usage, whole
from provider import sse

STREAM = b"".join(
    [
        b"\n: keep-alive\r\n\r\ndata:\n\nevent: message\n",
        sse({"model": "m", "choices": [{"delta": {"reasoning": "想"}}]}),
        sse({"choices": [{"delta": {"content": "答案：\u2028"}}], "usage": None}),
        b'data: {"choices": [{"delta": {"content": "\\ud83d"}}]}\r\n\r\n',
        b'data:{"choices": [{"delta": {"content": "\\ude00\\ud83d"}, "finish_reason": "stop"}]}\n\n',
        sse({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4, "prompt_cache_hit_tokens": 2}}),
        sse({"choices": [], "usage": None}),
        b"data: [DONE]",
    ]
)


def read(*pieces):
    reply = Reply()
    for piece in pieces:
        reply.feed(piece)
    reply.close()
    return reply


@given(st.sets(st.integers(1, len(STREAM) - 1)))
def test_a_stream_reads_the_same_however_it_is_cut_up(cuts):
    edges = [0, *sorted(cuts), len(STREAM)]
    reply = read(*(STREAM[a:b] for a, b in pairwise(edges)))
    assert (whole("".join(reply.text)), reply.reasoning) == ("答案：\u2028😀\ufffd", ["想"])
    assert (reply.finish_reason, reply.usage, reply.served, len(reply.times)) == ("stop", Usage(9, 2, 4), "m", 5)


def test_blank_lines_may_come_before_a_whole_body():
    assert read(b"\n", b"\n", b'{"choices": [{"message": {"content": "7"}, "finish_reason": "stop"}]}').text == ["7"]


def test_an_old_llama_server_error_line():
    assert read(b'error: {"code": 400, "message": "too long"}\n\ndata: [DONE]\n\n').error.status == 400


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 5, "completion_tokens": -9}, None),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ({"prompt_tokens": "5", "completion_tokens": 1}, None),
        ({"prompt_tokens": 5, "completion_tokens": 1, "prompt_cache_hit_tokens": 99}, Usage(5, 5, 1)),
        ({"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 50}, Usage(5, 0, 45)),
    ],
)
def test_usage_is_believed_only_where_it_makes_sense(usage, expected):
    assert read(sse({"usage": usage, "choices": []})).usage == expected


def test_retry_after_in_each_of_its_forms():
    assert _retry_after({"retry-after": "7"}) == 7
    assert _retry_after({"retry-after": "7", "retry-after-ms": "1500"}) == 1.5
    assert _retry_after({"retry-after": formatdate(time.time() + 1000, usegmt=True)}) == pytest.approx(1000, abs=60)
    assert [_retry_after({"retry-after": text}) for text in ("soon", "-1", "nan")] == [None] * 3
