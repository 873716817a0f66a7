"""Spreads retries out, so that calls which failed together do not come back together."""

from hashlib import sha256


def spread(seconds: float, *whose: object) -> float:
    """Returns the pause less up to a quarter. The share follows from `whose`, so that all workers agree on it."""
    share = int.from_bytes(sha256("\0".join(map(str, whose)).encode()).digest()[:4]) / 2**32
    return round(seconds * (1 - share / 4), 3)
