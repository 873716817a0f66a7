"""The child process of the embedded model: it fetches and loads the weights, and then answers one JSON line with
another.

GGUF files, and the families that `conversion` knows, run in llama.cpp. All other safetensors run in mistral.rs.
"""

import hashlib
import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock

from vorgang.core.settings import DEFAULT_MODEL, SMALLER_MODEL

_WANTED = ["*.json", "*.safetensors", "*.jinja", "*.model"]
_CONVERTED = "gguf 1"  # part of a cache folder's name. Count it up when `conversion` writes something else


class Runtime(Protocol):
    @property
    def full(self) -> bool:
        """Whether it has kept so much that a new process is due."""

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        """Returns the answer's text, finish and usage, or an outcome and an error."""


class Unfetched(Exception):
    """The weights could not be downloaded."""


class NoRuntime(Exception):
    """The package that runs this model is not installed."""


def _require(*packages: str) -> None:
    """Raises `NoRuntime` unless one of the packages is installed."""
    if not any(map(find_spec, packages)):
        raise NoRuntime(
            f"The embedded model needs the package {packages[0]}, which is not installed. Not every platform has it. "
            f'Try "pip install {packages[0]}", or name a served model in vorgang.yaml, such as "provider: ollama".'
        )


def require_runtime(source: str) -> None:
    """Raises `NoRuntime` if it is clear before any download that this model cannot run here."""
    if source in (DEFAULT_MODEL, SMALLER_MODEL) and _quantised(source).exists() and find_spec("mistralrs"):
        return
    in_llama = source in (DEFAULT_MODEL, SMALLER_MODEL) or source.lower().endswith(".gguf")
    _require(*(["xllamacpp"] if in_llama else ["mistralrs", "xllamacpp"]))


def is_at_hand(source: str) -> bool:
    """Whether the model can be loaded with no download."""
    if Path(source).is_absolute() or _quantised(source).exists() or _cache(source, _CONVERTED).exists():
        return True
    if not source.lower().endswith(".gguf") or len(parts := source.split("/", 2)) < 3:
        return False
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache("/".join(parts[:2]), parts[2]), str)


def _quantised(source: str) -> Path:
    """Returns the folder for what mistral.rs makes of the model, which only the same version reads."""
    return _cache(source, version("mistralrs") if find_spec("mistralrs") else "none")


def _cache(source: str, form: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vorgang" / "models"
    weights = sorted(Path(source).glob("*.safetensors")) if Path(source).is_absolute() else []
    facts = [source, form, *((w.name, w.stat().st_size, w.stat().st_mtime_ns) for w in weights)]
    return root / f"{Path(source).name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """Gives a folder that gets its name only when it is whole, so that an interruption leaves nothing half done."""
    unfinished = Path(f"{folder}.part")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    yield unfinished
    unfinished.rename(folder)


class Loader:
    """Brings a model from its name to a runtime.

    `tell` says what it is waiting for, and `hush` ends the progress bars.
    """

    def __init__(self, context: int | None, tell: Callable[[str], None], hush: Callable[[], object]) -> None:
        self._context, self._tell, self._hush = context, tell, hush

    def load(self, source: str) -> tuple[Runtime, str]:
        """Returns the runtime, and the name of the model in it. With no `source`, that is the default."""
        try:
            return self._load(source or DEFAULT_MODEL), source or DEFAULT_MODEL
        except Unfetched as error:
            if source or not _quantised(SMALLER_MODEL).exists():
                raise
            self._tell(f"{DEFAULT_MODEL} cannot be downloaded, so the weaker {SMALLER_MODEL} answers. {error}")
            return self._load(SMALLER_MODEL), SMALLER_MODEL

    def _load(self, source: str) -> Runtime:
        require_runtime(source)
        if file := self._gguf_file(source):
            return self._in_llama(source, file)
        quantised, converted = _quantised(source), _cache(source, _CONVERTED)
        quantised.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{quantised}.lock"):
            if not quantised.exists() and not converted.exists():
                from vorgang.models import conversion

                weights = self._weights(source)
                self._hush()
                self._tell("Quantising the model. This happens once, and takes a minute or two.")
                if not conversion.is_convertible(weights):
                    return self._in_mistral(quantised, weights)
                with _filling(converted) as target:
                    conversion.convert(weights, target / "model.gguf", self._in_fifths())
        if converted.exists():
            return self._in_llama(source, converted / "model.gguf")
        self._hush()
        self._tell(f"Loading {source}.")
        return self._in_mistral(quantised)

    def _gguf_file(self, source: str) -> Path | None:
        """Returns the GGUF file that `source` names: here, alone in a folder, or as OWNER/REPOSITORY/FILE."""
        path = Path(source)
        if path.is_absolute() and path.is_dir():
            files = [] if any(path.glob("*.safetensors")) else sorted(path.glob("*.gguf"))
            if len(files) > 1:
                raise ValueError(f"the folder has {len(files)} GGUF files. Name one of them")
            return files[0] if files else None
        if path.suffix.lower() != ".gguf":
            return None
        if path.is_absolute() and path.is_file():
            return path
        if path.is_absolute() or len(path.parts) < 3:
            raise FileNotFoundError("there is no such file")
        from huggingface_hub import hf_hub_download

        self._tell(f"Fetching {source}. It is downloaded once.")
        return Path(hf_hub_download("/".join(path.parts[:2]), "/".join(path.parts[2:])))

    def _weights(self, source: str) -> Path:
        if Path(source).is_absolute():
            return Path(source)
        # Not left to mistral.rs, whose own downloader ignores the system's certificates.
        from huggingface_hub import snapshot_download

        self._tell(f"Downloading {source}. This happens once.")
        try:
            return Path(snapshot_download(source, allow_patterns=_WANTED, ignore_patterns=["*/*"]))
        except Exception as error:
            raise Unfetched(" ".join(str(error).split())[:300]) from error

    def _in_fifths(self) -> Callable[[float], None]:
        told = 0

        def progress(share: float) -> None:
            nonlocal told
            if told < (told := int(share * 5)):
                self._tell(f"Quantised {told * 20} %.")

        return progress

    def _in_llama(self, source: str, file: Path) -> Runtime:
        _require("xllamacpp")
        self._hush()
        self._tell(f"Loading {source}. An agent's first answer is its slowest, since the model reads its examples.")
        from vorgang.models.llama_runtime import LlamaRuntime

        return LlamaRuntime(file, self._context)

    def _in_mistral(self, folder: Path, weights: Path | None = None) -> Runtime:
        """Loads the quantised model in `folder`, or makes it from `weights`."""
        _require("mistralrs")
        from vorgang.models import mistral_runtime

        if weights is None:
            return mistral_runtime.MistralRuntime(mistral_runtime.load(folder), folder)
        with _filling(folder) as target:
            runner = mistral_runtime.quantise(weights, target)
        return mistral_runtime.MistralRuntime(runner, folder)


def _end_with(parent: int) -> None:
    if sys.platform == "win32":  # there, an orphan keeps its parent's number
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(1)
    os._exit(1)  # a killed worker must not leave gigabytes behind


def main(source: str, context: int | None, output: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        output = msvcrt.open_osfhandle(output, os.O_WRONLY)
    line = os.fdopen(os.dup(1), "w")
    os.dup2(output, 1)  # the runtimes print to standard output
    os.environ.setdefault("RUST_LOG", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()

    def say(**message: object) -> None:
        print(json.dumps(message), file=line, flush=True)

    try:
        runtime, name = Loader(context, lambda text: say(say=text), lambda: os.dup2(output, 2)).load(source)
    except NoRuntime as error:
        say(outcome="rejected", error=str(error))
        return
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
        say(outcome="rejected", error=f'The model "{source or DEFAULT_MODEL}" cannot be loaded: {cause}')
        return

    say(ready=name)
    for question in sys.stdin.buffer:
        try:
            say(**runtime.answer(json.loads(question)), full=runtime.full)
        except Exception as error:
            say(outcome="rejected", error=f"The embedded model failed: {str(error)[:400]}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) or None, int(sys.argv[3]))
