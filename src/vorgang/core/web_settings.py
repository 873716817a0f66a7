"""The settings under `web`: whom the server believes, besides its own users."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta


@dataclass(frozen=True, kw_only=True)
class Webhook:
    secrets: tuple[str, ...] = field(repr=False)  # in base64; any of them may sign, so that one can replace another
    types: tuple[str, ...]
    # Too short, and a sender with a slow clock is refused; too long, and an overheard message stays good for longer.
    tolerance: timedelta = timedelta(minutes=5)
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class ProxySignIn:
    secrets: tuple[str, ...] = field(repr=False)  # only a request that carries one of them has come from the proxy
    groups: Mapping[str, tuple[str, ...]]  # the roles of each
    user_header: str = "X-Forwarded-Email"
    groups_header: str = "X-Forwarded-Groups"


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    hosts: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()  # networks whose word on a visitor's address and scheme counts
    # From one address. Too low, and an office behind one is turned away; too high, and one visitor runs up model costs.
    forms_per_hour: int = 120
    sign_in: ProxySignIn | None = None
    webhooks: Mapping[str, Webhook] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        return [secret for part in (self.sign_in, *self.webhooks.values()) if part for secret in part.secrets]
