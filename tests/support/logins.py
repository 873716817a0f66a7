"""A login server that keeps to RFC 6749, and an SMTP server with the rules that Microsoft 365 documents."""

import asyncio
import secrets
from base64 import b64decode
from collections import defaultdict
from datetime import timedelta
from urllib.parse import parse_qsl, unquote_plus

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult

from support.servers import Smtp

SECRET = "s3cret&mit+Zeichen~1"
MAILBOX = "user0"


class Issuer:
    """Its tokens last an hour on the given clock. `fault` is a reply that it gives in place of any other."""

    def __init__(self, http, clock, **options):
        self.clock, self.issued, self.revoked, self.fault = clock, {}, set(), None
        self.server = http(self._answer, **options)

    def _answer(self, request):
        if request.method == "GET":  # Dovecot asks whose token it is
            return (200, {"user": MAILBOX}) if self.accepts(request.path.partition("=")[2]) else (401, {})
        if self.fault:
            return self.fault
        form = dict(parse_qsl(request.body.decode()))
        client = form.get("client_id"), form.get("client_secret")
        basic = request.headers.get("authorization")
        if request.headers["content-type"] != "application/x-www-form-urlencoded" or (basic and client[1]):
            return 400, {"error": "invalid_request"}
        if basic:
            client = tuple(map(unquote_plus, b64decode(basic.removeprefix("Basic ")).decode().split(":")))
        if client != ("vorgang", SECRET):
            return 401, {"error": "invalid_client", "error_description": f"{client[1]} is not the secret."}
        if (form.get("grant_type"), form.get("scope")) != ("client_credentials", "api/.default"):
            return 400, {"error": "invalid_scope"}
        self.issued[token := secrets.token_urlsafe(900)] = self.clock.now() + timedelta(hours=1)  # as long as Entra's
        return 200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600, "scope": "read write"}

    def accepts(self, token):
        token = token.removeprefix("Bearer ")
        return token in self.issued.keys() - self.revoked and self.clock.now() < self.issued[token]

    def revoke(self):
        self.revoked |= self.issued.keys()

    def guarding(self, answer):
        """Wraps an answer, so that a request with no good token gets a 401 that quotes it."""

        def guarded(request):
            given = request.headers.get("authorization", "")
            return answer(request) if self.accepts(given) else (401, {"error": f"{given} is no good"})

        return guarded

    def block(self, secret=SECRET, more=""):
        keys = f"token_url: '{self.server.url}/token', client_id: vorgang, client_secret: '{secret}'"
        return f"oauth: {{{keys}, scope: api/.default, {more}}}"

    def leaks(self, folder, text=""):
        """The secrets whose beginning is in the store or in the text."""
        kept = text.encode() + b"".join(path.read_bytes() for path in (folder / ".vorgang").glob("store.db*"))
        return [secret for secret in (SECRET, *self.issued) if secret[:20].encode() in kept]


class _Session(SMTP):
    line_length_limit = 12288  # what RFC 4954 asks for AUTH

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.command_size_limits = defaultdict(lambda: self.line_length_limit)

    def connection_lost(self, error):
        self.event_handler.open.discard(self.session)
        super().connection_lost(error)


class _Controller(Controller):
    def factory(self):
        return _Session(self.handler, **self.SMTP_kwargs)


class Exchange(Smtp):
    """Takes only XOAUTH2, and three connections at once. `turned_away` counts the others."""

    def __init__(self, issuer):
        self.issuer, self.open, self.most, self.turned_away, self.logins = issuer, set(), 0, 0, []
        rules = {"auth_required": True, "auth_require_tls": False, "auth_exclude_mechanism": ["LOGIN", "PLAIN"]}
        super().__init__(options=rules, after_dot=lambda: asyncio.sleep(0.01))

    def __post_init__(self):
        self._controller = _Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30, **self.options)
        self._controller.start()

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *end = b64decode(arguments[1]).decode().split("\1")
        good = (user, end) == (f"user={MAILBOX}", ["", ""]) and self.issuer.accepts(bearer.removeprefix("auth="))
        self.logins.append(good)
        if not good:
            refusal = f"535 5.7.3 Authentication unsuccessful: {bearer} in {arguments[1]}"
            return AuthResult(success=False, handled=False, message=refusal)
        if len(self.open) >= 3:
            self.turned_away += 1
            return AuthResult(success=False, handled=False, message="432 4.3.2 Concurrent connections limit exceeded")
        self.open.add(server.session)
        self.most = max(self.most, len(self.open))
        return AuthResult(success=True)

    async def handle_QUIT(self, server, session, envelope):
        self.open.discard(session)
        return "221 Bye"
