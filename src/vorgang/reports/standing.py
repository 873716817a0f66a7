"""Whether a store is sealed, and whether its effects are paused."""

from dataclasses import asdict

from vorgang.core import restore_state
from vorgang.core.exact_json import Data
from vorgang.ports import SEALED, Store, StoreError
from vorgang.stores import restores


async def standing(store: Store) -> Data:
    """Returns the seal, the pause, the actions that it holds back and the history of moves, under their public keys."""
    history = await store.moves()
    paused = restore_state.paused(history)
    parked = await store.read(restores.parked) if paused else []
    return {
        "sealed": restore_state.sealed(history),
        "effects_paused": paused,
        "paused_actions": [{"case": work.case, "step": work.step, "trigger": work.version} for work in parked],
        "moves": [asdict(entry) for entry in history],
    }


async def before_work(store: Store) -> None:
    """Raises if the store is sealed, and wakes any action that a release has left parked."""
    history = await store.moves()
    if restore_state.sealed(history):
        raise StoreError(SEALED)
    if any(entry.what == "released" for entry in history):
        await store.wake_released()  # a worker may have died just after it parked an action, during the release
