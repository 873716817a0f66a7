"""Certificates are always checked. There is no switch for that, only a way to trust one's own authority."""

import ssl
from pathlib import Path
from typing import Any

from vorgang.core.errors import VorgangError
from vorgang.core.settings import WebConnection

# With one of these the server ends the handshake, so it has read no request.
_ALERTS = ("CERTIFICATE_REQUIRED", "UNKNOWN_CA", "BAD_CERTIFICATE", "CERTIFICATE_EXPIRED", "CERTIFICATE_REVOKED")


def trust(ca_file: str | None, folder: Path) -> ssl.SSLContext:
    """A TLS context that trusts the authority in `ca_file`, or else the system's."""
    try:
        context = ssl.create_default_context(cafile=folder / ca_file if ca_file else None)
    except OSError as error:
        raise VorgangError(f'The ca_file "{ca_file}" cannot be read: {error}') from None
    # The default since Python 3.13. It refuses an authority with no key usage, as `openssl req -x509` makes them.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def route(ca_file: str | None, proxy: str | None, folder: Path) -> dict[str, Any]:
    """Returns the HTTP client's options for whom it trusts, and for the proxy that it goes through."""
    import httpx2  # late: mail needs none

    options: dict[str, Any] = {"verify": trust(ca_file, folder), "trust_env": False}
    if proxy:
        own = trust(ca_file, folder) if proxy.lower().startswith("https:") else None
        options["proxy"] = httpx2.Proxy(proxy, ssl_context=own)
    return options


def route_of(connection: WebConnection, folder: Path) -> dict[str, Any]:
    """Returns the options of `route` for a connection, with its client certificate."""
    options = route(connection.ca_file, connection.proxy, folder)
    if certificate := connection.client_cert:
        key = folder / connection.client_key if connection.client_key else None
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            options["verify"].load_cert_chain(folder / certificate, key, connection.client_key_password or "")
        except (OSError, ValueError) as error:
            cause = f'The client_cert "{certificate}" cannot be used. Check it, its key and the key\'s password'
            raise VorgangError(f"{cause}: {error}") from None
    return options


def is_distrust(error: BaseException | None) -> bool:
    """Whether the error stems from a certificate that one of the two sides has not accepted."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return True
        if isinstance(error, ssl.SSLError) and any(f"ALERT_{alert}" in str(error) for alert in _ALERTS):
            return True
        error = error.__cause__ or error.__context__
    return False


def is_barred(error: BaseException) -> bool:
    """Whether a proxy has refused the tunnel in a way that waiting will not change."""
    import httpx2

    return isinstance(error, httpx2.ProxyError) and str(error).startswith(("401", "403", "407"))
