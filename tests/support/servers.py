"""Real servers on loopback."""

import json
import os
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

DROP = object()


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class Http:
    """`answer` gets each request and returns DROP, or a status, a body and perhaps headers."""

    def __init__(self, answer, tls=None):
        self.answer, self.seen, self.ended = answer, [], threading.Event()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
                if len(body) < length:  # the client was killed halfway
                    return
                request = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                owner.seen.append(request)
                if (reply := owner.answer(request)) is DROP:
                    return
                status, content, *headers = reply
                raw = content if isinstance(content, bytes) else json.dumps(content).encode()
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in {"Content-Length": len(raw), **(headers[0] if headers else {})}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(raw)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def hang(self, _=None):
        self.ended.wait()
        return DROP

    def close(self):
        self.ended.set()
        self._server.shutdown()
        self._server.server_close()


def completion(content, finish="stop", usage=(100, 20), **message):
    """A scripted chat completion."""
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    counts = {"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}
    return 200, {"choices": [{"message": {"content": text, **message}, "finish_reason": finish}], **counts}


def in_turn(*replies):
    """Gives the replies in order, and then repeats the last."""
    left = list(replies)

    def answer(request):
        reply = left.pop(0) if len(left) > 1 else left[0]
        return reply(request) if callable(reply) else reply

    return answer


def served(server, more="", price="price: {input: 1, output: 10}"):
    model = f"provider: openai, base_url: '{server.url}/v1', model: scripted, {price}"
    return f"models:\n  default: {{{model}}}\n{more}"


def need(found, what):
    """A server that is not installed skips its tests, except in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Smtp:
    """`refuse` maps an address to its reply. `after_dot` may return a reply, or DROP to cut the line."""

    options: dict = field(default_factory=dict)
    refuse: dict = field(default_factory=dict)
    after_dot: object = None
    mails: list = field(default_factory=list)
    port: int = field(default_factory=free_port)

    def __post_init__(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30, **self.options)
        self._controller.start()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuse:
            return self.refuse[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        reply = self.after_dot and self.after_dot()
        if isinstance(reply, str):
            return reply
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        if reply is DROP:
            server.transport.abort()
        elif reply:
            await reply
        return "250 queued"

    def connection(self, more="tls: none"):
        return f"{{type: smtp, host: 127.0.0.1, port: {self.port}, from: schaden@example.org, {more}}}"

    def close(self):
        self._controller.stop()
