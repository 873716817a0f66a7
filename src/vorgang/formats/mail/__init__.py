"""Reads a mail as it was sent: its new text, its history, its files, and whether a person wrote it."""

from vorgang.formats.mail.echoes import without
from vorgang.formats.mail.limits import MAX_MAIL
from vorgang.formats.mail.reader import glance, read

__all__ = ["MAX_MAIL", "glance", "read", "without"]
