"""Starts the child process."""

from vorgang.formats.attachments.child import main

main()
