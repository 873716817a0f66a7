"""Reads the keys that connections and models share in vorgang.yaml: `oauth`, and a proxy's address."""

from base64 import b64encode
from urllib.parse import unquote, urlsplit

from vorgang.core.i18n import worded
from vorgang.core.settings import OAuth
from vorgang.formats.keys import Key, one_of
from vorgang.formats.yaml import Node, Readers

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def proxy(node: Node) -> str:
    """Reads a proxy's address. It may hold a password, so no message quotes it."""
    try:
        address = urlsplit(node.text())
        sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound or not node.text().isprintable() or address.path.strip("/") or address.query or address.fragment:
        raise node.error(worded('"proxy" must be an address such as http://proxy.example.org:3128.'))
    return node.text()


def proxy_secrets(url: str | None) -> tuple[str, ...]:
    """Returns the password in a proxy's address: as it is meant, and as it is sent."""
    address = urlsplit(url or "")
    if not address.password:
        return ()
    user, password = unquote(address.username or ""), unquote(address.password)
    return password, b64encode(f"{user}:{password}".encode()).decode()


def _token_url(node: Node) -> str:
    address = urlsplit(node.url())
    if address.scheme != "https" and address.hostname not in LOOPBACK_HOSTS:
        raise node.error(
            worded('"token_url" must begin with https://, or the secret would cross the network readable.')
        )
    return node.text()


_KEYS: Readers = {
    "token_url": _token_url,
    "client_id": Node.text,
    "client_secret": Node.text,
    "scope": Node.names,
    "client_auth": one_of("body", "basic"),
    "ca_file": Node.text,
    "proxy": proxy,
}


def _oauth(node: Node) -> OAuth:
    given = node.read(_KEYS, ("token_url", "client_id", "client_secret"))
    scope = " ".join(given.pop("scope", ()))
    return OAuth(**given, scope=scope, secrets=(given["client_secret"], *proxy_secrets(given.get("proxy"))))


OAUTH = Key("block", keys=_KEYS, read=_oauth)
