"""Plays one seed: makes up a process, and then moves and checks in turn."""

import random
import secrets
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from support.simulation import processes
from support.simulation.house import House
from support.simulation.moves import MOVES
from support.simulation.promises import Broken, Promises
from vorgang.process import live


class Simulation:
    """The state that moves and promises share. `amounts` has what each case's customer has asked for."""

    generate, promised, moves = staticmethod(processes.generate), Promises, MOVES

    def __init__(self, seed, root, store):
        self.random = random.Random(seed)
        self.house = House(self.random, root, store, self._meanwhile, self.generate(self.random))
        self.amounts, self.away, self.story = {}, {}, []
        self.corrected = {}  # by case, the amounts that somebody has put in the customer's place
        self._paying = {step.get("stage") for step in self.house.design.steps.values() if step["kind"] == "effect"}
        self.promises = self.promised(self)
        self.house.on_call = self.promises.during_call

    def pays_at(self, stage):
        return stage in self._paying

    async def stalled(self):
        return await self.house.desk.stalled()

    async def make_move(self, during_call=False):
        moves = {move: weight for move, (weight, fits) in self.moves.items() if fits or not during_call}
        [move] = self.random.choices(list(moves), list(moves.values()))
        self.story.append(f"{'  during a call: ' if during_call else ''}{move.__name__}")
        line = len(self.story) - 1
        self.story[line] += f" {await move(self) or ''}"

    async def _meanwhile(self):
        if self.random.random() < 0.15:
            try:
                await self.make_move(during_call=True)
            except Exception as error:  # raised here, it would look like a fault of the bank or the model
                self.promises.broken = self.promises.broken or error


async def play(seed, moves, store=None, kind=Simulation):
    """Returns how often each type of event was written. Raises `Broken`, with the seed and the last moves."""
    with tempfile.TemporaryDirectory() as root, ExitStack() as patches:
        # Ids decide ties in the queue, and the engine's jitter decides what is due first.
        chance = random.Random(f"ids {seed}")
        patches.enter_context(patch.object(secrets, "token_bytes", lambda length: chance.randbytes(length)))
        patches.enter_context(patch.multiple(live, STILL=0, LOOK_EVERY=1e-6))
        random.seed(seed)
        sim = kind(seed, Path(root), store)
        try:
            await sim.house.start()
            for _ in range(moves):
                await sim.make_move()
                await sim.promises.after_move()
            await sim.promises.at_the_end()
        except Exception as error:
            story = "\n".join(sim.story[-12:])
            raise Broken(f"Seed {seed}, move {len(sim.story)}: {error!r}\nThe last moves:\n{story}") from error
        finally:
            await sim.house.close()
        return sim.promises.reached()
