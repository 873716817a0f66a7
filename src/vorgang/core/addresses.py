"""Whether a text is exactly one e-mail address, or one IBAN."""

import re
import unicodedata

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@[^\W_](?:[\w-]*[^\W_])?(?:\.[^\W_](?:[\w-]*[^\W_])?)*")


def is_email(text: str) -> bool:
    # A mail library decodes "=?...?=" in a header, and the address would then be another one.
    # And a sign that only looks like a letter, as the Kelvin sign does, would pass for that letter once lower-cased.
    return (
        len(text) <= 254
        and unicodedata.is_normalized("NFKC", text)
        and "=?" not in text
        and bool(_ADDRESS.fullmatch(text))
    )


def is_iban(text: str) -> bool:
    compact = text.replace(" ", "").upper()
    if not re.fullmatch(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", compact):
        return False
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1
