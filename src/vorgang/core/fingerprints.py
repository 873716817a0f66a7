"""Settings are never stored. A fingerprint still tells whether a model would be asked as it was then."""

import hashlib
from dataclasses import fields
from functools import lru_cache

from vorgang.core.settings import Limits, ModelSettings, Settings

_NO_BEARING = ("api_key", "price", "concurrency", "call_time")


def fingerprint(settings: Settings, model: str, limits: Limits) -> str:
    return _of(settings.models[model], limits.output_tokens, settings.language, settings.timezone.key, limits.pdf_bytes)


@lru_cache(64)
def _of(chosen: ModelSettings, output_tokens: int, language: str, zone: str, pdf_bytes: int | None) -> str:
    # Defaults are left out, so that a release which adds a setting keeps the fingerprints of stored runs valid.
    usual = ModelSettings()
    names = sorted(field.name for field in fields(chosen) if field.repr and field.name not in _NO_BEARING)
    own = [f"{name}={getattr(chosen, name)}" for name in names if getattr(chosen, name) != getattr(usual, name)]
    own += [] if pdf_bytes is None else [f"pdf_bytes={pdf_bytes}"]
    facts = [*own, str(output_tokens), language, zone]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:8]
