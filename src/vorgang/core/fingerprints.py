"""Settings are never stored. A fingerprint still tells whether a model would be asked as it was then."""

import hashlib
from dataclasses import fields

from vorgang.core.settings import Limits, ModelSettings, Settings

_NO_BEARING = ("api_key", "price", "concurrency", "call_time")


def fingerprint(settings: Settings, model: str, limits: Limits) -> str:
    # Defaults are left out, so that a release which adds a setting keeps the fingerprints of stored runs valid.
    chosen, usual = settings.models[model], ModelSettings()
    names = sorted(field.name for field in fields(chosen) if field.repr and field.name not in _NO_BEARING)
    own = [f"{name}={getattr(chosen, name)}" for name in names if getattr(chosen, name) != getattr(usual, name)]
    facts = [*own, str(limits.output_tokens), settings.language, settings.timezone.key]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:8]
