"""A join with `each` holds every trigger until the joined types are there.

A held trigger is a work row that is never due. The joined event has a run of its own that wakes it, since only a run
is sure to see the case's rows as they are.
"""

from vorgang.core import gates
from vorgang.core.case import HELD, Work
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.outcomes import RunEnd
from vorgang.engine.run import Ending, Failure, Run, Runner


def ending(run: Run, runner: Runner) -> Ending | None:
    """Returns how the run ends if its step cannot work yet, or if it is only there to wake others. Otherwise None."""
    step, process = run.step, run.process

    def wake_others(builder: ChangeBuilder) -> RunEnd:
        case = builder.case.current

        def may_go_on(work: Work) -> bool:
            if work.step != step.name:
                return work.step not in process.steps  # renamed since, and left to judge by its own files
            return case.closed or not gates.not_joined(step, process, case, case.at(work.version))

        builder.wake(may_go_on)
        run.note("skipped", why="it only wakes the triggers that are held for it")
        return RunEnd.GOAL_REACHED

    def hold(builder: ChangeBuilder) -> RunEnd:
        if not (missing := gates.not_joined(step, process, builder.case, run.trigger)):
            return run.wait(builder)
        awaited = " and ".join(f'"{name}"' for name in missing)
        if builder.case.closed:
            cause = f"The case was closed while this waited for {awaited}, so nothing was done."
            return runner.give_up(run, builder, Failure("gate", cause))
        # A trigger that waits goes on under the newest files, as after any pause.
        for successor in gates.versions(step, process, run.newest)[:-1] if process.id != run.newest.id else ():
            if run.trigger.type in successor.listens:
                builder.queue(successor, run.trigger, definition=run.newest.id)
                return RunEnd.GOAL_REACHED
        if any(name not in run.newest.types for name in missing):
            cause = f"This waits for {awaited}, and the files no longer have that, so nothing was done."
            return runner.give_up(run, builder, Failure("gate", cause))
        run.note("held", why=f"it waits for {awaited}")
        return run.wait(builder, due=HELD)

    if run.trigger.type not in step.listens:
        return wake_others
    return hold if gates.not_joined(step, process, run.case, run.trigger) else None
