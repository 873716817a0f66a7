"""The child process of the embedded model: one JSON line in, one JSON line out."""

import hashlib
import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

Say = Callable[..., None]
_RUNNER: dict[str, Any] = {"token_source": "none", "max_seqs": 1, "prefix_cache_n": 32}
_WANTED = ["*.json", "*.safetensors", "*.jinja", "*.model"]


def _cache(source: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vorgang" / "models"
    weights = sorted(Path(source).glob("*.safetensors")) if Path(source).is_absolute() else []
    facts = [source, version("mistralrs"), *((w.name, w.stat().st_size, w.stat().st_mtime_ns) for w in weights)]
    return root / f"{Path(source).name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"


def _download(source: str, say: Say) -> str:
    if Path(source).is_absolute():
        return source
    # The runtime's own downloader ignores the system's certificates.
    from huggingface_hub import snapshot_download

    say(say=f"Downloading {source}. This happens once.")
    return str(snapshot_download(source, allow_patterns=_WANTED, ignore_patterns=["*/*"]))


def _load(source: str, say: Say, hush: Callable[[], object]) -> tuple[Any, Path]:
    from filelock import FileLock
    from mistralrs import Runner, Which

    cache = _cache(source)
    cache.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{cache}.lock"):
        if not cache.exists():
            weights = _download(source, say)
            hush()
            say(say="Quantising the model. This happens once, and takes a minute or two.")
            # Renamed only when whole, so that an interrupted start leaves nothing that looks finished.
            unfinished = Path(f"{cache}.part")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            which = Which.Plain(model_id=weights, write_uqff=str(unfinished / "model.uqff"))
            runner = Runner(which, in_situ_quant="Q4K", **_RUNNER)  # type: ignore[arg-type]
            unfinished.rename(cache)
            return runner, cache
    hush()
    say(say=f"Loading {source}.")
    shards = sorted(path.name for path in cache.glob("*.uqff"))
    return Runner(Which.Plain(model_id=str(cache), from_uqff=shards), **_RUNNER), cache  # type: ignore[arg-type]


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)  # a killed worker must not leave gigabytes behind


def main(source: str, noise: int) -> None:
    line = os.fdopen(os.dup(1), "w")
    os.dup2(noise, 1)  # the runtime prints to standard output
    os.environ.setdefault("RUST_LOG", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()

    def say(**message: object) -> None:
        print(json.dumps(message), file=line, flush=True)

    try:
        runner, cache = _load(source, say, hush=lambda: os.dup2(noise, 2))
        added = json.loads((cache / "tokenizer.json").read_bytes()).get("added_tokens", [])
    except Exception as error:
        cause = " ".join(str(error).split())[:400]
        say(outcome="rejected", error=f'The model "{source}" cannot be loaded: {type(error).__name__}: {cause}')
        return
    from vorgang.models.local_answers import Answerer

    answerer = Answerer(runner, [token["content"] for token in added if token["special"]])
    say(ready=True)
    for question in sys.stdin.buffer:
        try:
            say(**answerer.answer(json.loads(question)), full=answerer.full)
        except Exception as error:
            say(outcome="rejected", error=f"The embedded model failed: {str(error)[:400]}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
