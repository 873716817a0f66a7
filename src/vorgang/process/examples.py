"""Starts a process from one of the examples."""

import shutil
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError, suggest

EXAMPLES = Path(__file__).parent.parent / "examples"


def init(folder: str | Path, *, template: str = "claims") -> Path:
    """Copies an example into a folder. It overwrites nothing."""
    known = sorted(path.parent.name for path in EXAMPLES.glob("*/events.yaml"))
    if template not in known:
        raise VorgangError(f'There is no template "{template}".{suggest(template, known)}')
    target = Path(folder)
    try:
        if target.exists() and any(not entry.name.startswith(".") for entry in target.iterdir()):
            raise VorgangError(Problem("This folder is not empty. Name a new one.", str(target)))
        for source in (EXAMPLES / template).rglob("*"):
            relative = source.relative_to(EXAMPLES / template)
            if source.is_file() and not {"__pycache__", ".vorgang"} & set(relative.parts):
                (target / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target / relative)
        if not (target / ".gitignore").exists():
            (target / ".gitignore").write_text(".vorgang/\n.env\n")
    except OSError as error:
        raise VorgangError(Problem(f"The folder cannot be written: {error.strerror}.", str(target))) from None
    return target
