"""Certificates are always checked. There is no switch for that, only a way to trust one's own authority."""

import ssl
from pathlib import Path

from vorgang.core.errors import VorgangError


def trust(ca_file: str | None, folder: Path) -> ssl.SSLContext:
    """A TLS context that trusts the authority in `ca_file`, or else the system's."""
    try:
        return ssl.create_default_context(cafile=folder / ca_file if ca_file else None)
    except OSError as error:
        raise VorgangError(f'The ca_file "{ca_file}" cannot be read: {error}') from None
