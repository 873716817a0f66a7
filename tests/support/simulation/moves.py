"""All that can happen in the simulation. A move is chosen by its weight, and returns a line on what it did."""

from contextlib import suppress
from datetime import timedelta

from support.simulation import processes
from support.simulation.promises import Broken
from vorgang import VorgangError
from vorgang.app.api import handle_of
from vorgang.core.roles import User
from vorgang.inbox import correct as corrections
from vorgang.inbox import decide
from vorgang.inbox.correct import Correction
from vorgang.inbox.decision import Decision

AMOUNTS = (13, 60, 60, processes.LARGE, processes.LARGE + 1, 60_000)
TIMES = (None, None, "2026-03-07T12:00:00Z", "1999-01-01T00:00:00Z", "9999-12-31T23:59:59Z")
PAUSES = (timedelta(seconds=5), timedelta(minutes=2), timedelta(minutes=40), timedelta(hours=13), timedelta(days=3))
MOVES = {}


def move(weight, during_calls=False):
    def register(function):
        MOVES[function] = (weight, during_calls)
        return function

    return register


def some_case(sim):
    return sim.random.choice(list(sim.amounts)[-8:]) if sim.amounts else None


async def some_item(sim):
    items = sorted(await sim.house.desk.inbox(), key=lambda item: (item.case, item.time, item.id))
    return sim.random.choice(items) if items else None


@move(8)
async def submit(sim):
    # Letters only, since a digit in it would be a number that the model may state.
    case = "case-" + "".join(chr(97 + int(digit)) for digit in str(len(sim.amounts)))
    sim.amounts[case] = amount = sim.random.choice(AMOUNTS)
    await sim.house.desk.submit("T0", {"ref": case, "amount": amount, "until": sim.random.choice(TIMES)}, case=case)
    return f"{case} over {amount}"


@move(4, during_calls=True)
async def reply(sim):
    if case := some_case(sim):
        await sim.house.desk.submit("Reply", {"ref": case, "amount": sim.amounts[case]}, case=case)
    return case


@move(28)
async def work(sim):
    await sim.house.work()


@move(7)
async def kill(sim):
    sim.house.writes_left = left = sim.random.randrange(14)
    await sim.house.work()
    return f"after {left}"


@move(1)
async def restart(sim):
    await sim.house.restart()


@move(14)
async def wait(sim):
    sim.house.clock.advance(pause := sim.random.choice(PAUSES))
    return pause


@move(3, during_calls=True)
async def outage(sim):
    part = sim.random.choice([sim.house.bank, sim.house.model])
    part.down = not part.down and sim.random.random() < 0.5
    return f"{type(part).__name__} is {'down' if part.down else 'up'}"


@move(2)
async def edit(sim):
    done = processes.edit(sim.random, sim.house.design, sim.away)
    sim.house.save(sim.house.folder)
    return done


@move(1)
async def use_the_old_copy(sim):
    before = await sim.house.store.active()
    async with sim.house.open(sim.house.old_copy) as old:
        await old.inbox()
        if case := some_case(sim):
            await old.submit("Reply", {"ref": case, "amount": sim.amounts[case]}, case=case)
    if await sim.house.store.active() != before:
        raise Broken("A command in an older copy of the folder has changed what is in force.")


@move(0.5, during_calls=True)
async def cancel(sim):
    if case := some_case(sim):
        with suppress(VorgangError):  # it may be closed already
            await sim.house.desk.cancel(case, by="admin")
    return case


@move(1, during_calls=True)
async def resume(sim):
    return ", ".join(event.case for event in await sim.house.desk.resume(by="admin"))


@move(4, during_calls=True)
async def reopen(sim):
    if case := some_case(sim):
        with suppress(VorgangError):  # mostly there is nothing to take back
            await sim.house.desk.reopen(case, by="somebody")
            return case
    return None


@move(1)
async def retry_all(sim):
    return len((await sim.house.desk.decide_all("retry", by="somebody"))["decided"])


@move(24, during_calls=True)
async def decide_truthfully(sim):
    if not (item := await some_item(sim)):
        return None
    word = _truthful_choice(sim, item)
    try:
        await sim.house.desk.decide(item.id, word, by="somebody")
    except VorgangError as error:  # locked, expired, or just decided: the promises hold either way
        return f"{item.case} {item.kind} {word}, refused: {error}"
    return f"{item.case} {item.kind} {word}"


def _truthful_choice(sim, item):
    """Returns a choice that says nothing false about the bank, and never asks for a second payment."""
    stage = processes.stage_of(item.step)
    pays = sim.pays_at(stage)
    if pays and item.kind in ("unknown", "unconfirmed"):
        word = "done" if sim.house.bank.paid[item.case, stage] else "not-done"
        return word if word in item.choices else "dismiss"
    barred = {"done", "undo", "write"} if pays else set()
    barred |= {"write"} if item.reason == "new_input" else set()  # the stage's own task asks for that
    barred |= {"approve"} if item.kind == "duplicate" else set()
    open_to = [word for word in item.choices if word not in barred]
    weights = [1 if word in ("dismiss", "reject") else 4 for word in open_to]
    return sim.random.choices(open_to, weights)[0]


@move(2)
async def decide_without_the_role(sim):
    if not (item := await some_item(sim)):
        return None
    await sim.house.work()  # so that the files in force are the ones on the disk
    design = await sim.house.design_of(await sim.house.store.active())
    if item.kind == "approval" or design.steps.get(item.step, {}).get("role"):
        stranger = Decision(
            word=_truthful_choice(sim, item), by="stranger", user=User(name="stranger", roles=("others",))
        )
        with suppress(VorgangError):
            await decide.decide(await handle_of(sim.house.desk).context(), item.id, stranger)
            raise Broken(f"Somebody without its role has decided the {item.kind} item of {item.step} in {item.case}.")
    return item.case


@move(4, during_calls=True)
async def correct(sim):
    """Gives one of the case's events another amount: as an admin, or as somebody who may not."""
    if not (name := some_case(sim)):
        return None
    [case] = await sim.house.store.load([name])
    event = sim.random.choice([event for event in case.events if event.type.startswith("T")][-2:])
    amount, again = sim.random.choice(AMOUNTS), sim.random.random() < 0.5
    user = User(name="clerk", roles=processes.ROLES) if sim.random.random() < 0.2 else None
    said = Correction(version=event.version, by="corrector", data={"amount": amount}, again=again, user=user)
    sim.corrected.setdefault(name, set()).add(amount)
    with suppress(VorgangError):  # the same amount, a takeover, a cancelled case
        done = await corrections.correct(await handle_of(sim.house.desk).context(), name, said)
        if user and done.data["fields"]:
            raise Broken(f"Somebody who is no admin has replaced the customer's amount in {name}.")
        [after] = await sim.house.store.load([name])
        if case.takeover and not after.takeover and done.version == case.version + 1 == after.version:
            raise Broken(f"A correction has ended the takeover of {name}.")
        return f"{name} {event.type} to {amount}{', again' * again}"
    return None


@move(2)
async def write_another_amount(sim):
    if (item := await some_item(sim)) and item.kind in ("task", "failed") and "write" in item.choices:
        with suppress(VorgangError):  # if it is accepted, the promise on amounts says so
            await sim.house.desk.decide(item.id, "write", by="somebody", data={"amount": 4711})
        return item.case
    return None
