"""Starts the process that reads a stranger's file, within limits. What it runs is in `attachments`."""

import base64
import json
import os
import subprocess
import sys

MAX_SECONDS = 30
MAX_MEMORY = 1_000_000_000
_NEEDED = ("PYTHON", "LD_", "DYLD_", "HOME", "PATH", "TESSDATA", "SYSTEMROOT")


def command(job: str, most: int, seconds: int, memory: int) -> list[str]:
    return [sys.executable, "-P", "-m", "vorgang.formats.attachments", job, *map(str, (most, seconds, memory))]


def environment() -> dict[str, str]:
    """What the child gets of the environment: none of its secrets."""
    return {name: value for name, value in os.environ.items() if name.startswith(_NEEDED)}


def unpacked(content: bytes) -> list[tuple[str, bytes]] | None:
    """Returns the files in a container, or None if it is not unpacked: reading it then says why. It blocks."""
    try:
        lines = subprocess.run(
            command("members", 0, MAX_SECONDS, MAX_MEMORY),
            input=content,
            capture_output=True,
            env=environment(),
            timeout=MAX_SECONDS,
            check=True,
            start_new_session=True,
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return None
    return [(one["name"], base64.b64decode(one["content"])) for one in map(json.loads, lines[:-1])] or None
