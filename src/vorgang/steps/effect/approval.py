"""Where an approval is checked, asked for and lapses. A person sees the exact requests, and only those are sent.

`run_effect` calls `may_send` before every attempt. A person's answer is stored by `inbox/decide.py`.
"""

from collections.abc import Sequence
from datetime import datetime

from vorgang.connections import calls
from vorgang.core import authors, corrections, engine_events
from vorgang.core.action_history import Consent, ConsentState, Leg
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind
from vorgang.core.periods import after
from vorgang.core.settings import McpConnection
from vorgang.core.steps import Approval, Effect, Step
from vorgang.core.templates import ExpressionError
from vorgang.steps.effect import record
from vorgang.steps.effect.next_move import Stop
from vorgang.steps.effect.plan import Plan


def may_send(plan: Plan, leg: Leg, versions: Sequence[Step], now: datetime) -> bool:
    """Checks the approval: returns whether the next attempt has one, or needs none.

    `versions` has the step as the run's files and the newest files have it. Either can require an approval.
    """
    if leg.undo:  # a person has just asked for it
        return True
    key = plan.next_call(leg, now)["key"]
    # An attempt in doubt has left already. Repeating it adds nothing that anybody could still refuse.
    if leg.doubts or plan.granted(key, _people(plan, leg, versions)):
        return True
    return _required(plan, leg, versions) is None


def _people(plan: Plan, leg: Leg, versions: Sequence[Step]) -> int | None:
    """Returns the most people that a rule wants or has wanted for this action, or None if none names a number."""
    rules = (step.approval for step in versions if step.approval and step.approval.people)
    wanted = [rule.people for rule in rules if _applies(plan, leg, rule)]
    return max(filter(None, (*wanted, *(one.asked.notes.get("people") for one in plan.action.consents))), default=None)


def _required(plan: Plan, leg: Leg, versions: Sequence[Step]) -> Approval | None:
    """Returns the rule that requires an approval for this call, if any. A step's `when` cannot waive the operator's."""
    rules = [step.approval for step in versions if isinstance(step, Effect) and step.approval]
    if rule := next((rule for rule in rules if _applies(plan, leg, rule)), None):
        return rule
    _, connection = plan.connection(leg)
    tool = plan.operation(leg).call.fields.get("tool")
    guarded = isinstance(connection, McpConnection) and tool not in (
        *connection.read_only,
        *connection.without_approval,
    )
    if plan.overtaken_check:  # only an admin may let pass what no check has seen
        return next(iter(rules), Approval(role="admin"))
    # Once asked, always asked: removing the key from the file does not answer an open or refused question.
    return next(iter(rules), Approval()) if guarded or plan.action.consents else None


def _applies(plan: Plan, leg: Leg, rule: Approval) -> bool:
    try:
        return rule.when is None or rule.when.holds(plan.scope(leg))
    except ExpressionError:
        return True  # a condition that cannot be evaluated must not waive the approval


def pending(plan: Plan) -> Consent | None:
    """Returns the request for approval that nobody has answered yet, if any."""
    return next((consent for consent in plan.action.consents if consent.state is ConsentState.OPEN), None)


def why_not_by(consent: Consent, name: str) -> Message | None:
    """Returns why this person's approval would not count, or None if it would."""
    if authors.is_among(name, consent.approvers):
        return Message("{} has approved this already. It takes another person.").of(name)
    if authors.is_among(name, consent.asked.notes.get("authors", ())):
        return Message("{} has written or corrected its values, so others must approve it.").of(name)
    return None


def _calls_to_show(plan: Plan, leg: Leg, now: datetime) -> list[Data]:
    """Returns this call, and the later ones as far as they are known. One that needs a result is asked for later."""
    shown: list[Data] = []
    for part in plan.open_parts():
        other = plan.action.leg(part.name)
        if other is not leg and not shown:
            continue
        try:
            if other is not leg and (part.needs_results or (part.when and not part.when.holds(plan.scope(other)))):
                continue
            shown.append({"part": part.name, **plan.next_call(other, now)})
        except (ExpressionError, VorgangError):
            if other is leg:
                raise
    return shown


def _listed(sent: Sequence[Data]) -> str:
    return "; ".join(f'"{entry["via"]}": {calls.summary(entry["request"])}' for entry in sent) + "."


def overtaking(plan: Plan) -> str:
    """Returns a sentence on what the step has sent for newer events of the case."""
    return f"For a newer event, this step has sent since: {_listed([start.data for start in plan.overtaken_by])}"


def _corrections_to_show(plan: Plan) -> list[Event]:
    since = plan.action.consents[-1].corrected_since(plan.case) if plan.action.consents else []
    return since or ([plan.overtaken_check] if plan.overtaken_check else [])


def ask(builder: ChangeBuilder, plan: Plan, leg: Leg, versions: Sequence[Step]) -> datetime | None:
    """Opens the approval item, and returns its deadline."""
    rule = _required(plan, leg, versions) or Approval()
    shown = _calls_to_show(plan, leg, builder.now)
    due = after(builder.now, rule.due, builder.settings) if rule.due else None
    # Removing the approval from the file does not open a question that is asked again to everybody.
    roles = [rule.role, *(step.role for step in versions), *(one.asked.data["role"] for one in plan.action.consents)]
    role = next(filter(None, roles), None)
    reason, detail = "approval", _listed(shown)
    if plan.overtaken_by:
        reason, detail = "overtaken", f"{overtaking(plan)} Approve only if this is to be sent all the same: {detail}"
    elif corrected := _corrections_to_show(plan):
        unchecked = "What has led here was decided on the old value. " if plan.overtaken_check else ""
        reason, detail = "corrected", f"{' '.join(map(corrections.told, corrected))} {unchecked}{detail}"
    elif plan.action.consents and plan.action.consents[-1].outdated(plan.case):
        reason, detail = "outdated", f"New input came after the approval and before the call. {detail}"
    data = {
        **record.about(plan, leg),
        "reason": reason,
        "detail": detail,
        "role": role,
        "due": due and due.isoformat(),
        "calls": shown,
    }
    notes = Notes(overdue=rule.overdue) if rule.overdue else Notes()
    if people := _people(plan, leg, versions):
        notes |= Notes(people=people, authors=authors.of(plan.step, plan.process, plan.case, plan.trigger))
    event = builder.append(
        engine_events.APPROVAL_REQUESTED, data, by=plan.step.name, origin="engine", cause=plan.trigger, notes=notes
    )
    builder.open(event, ItemKind.APPROVAL, plan.step.name, plan.trigger, role=role, due=due)
    # Held and freed at once: nobody is asked about a duplicate, and an open question blocks no corrected one.
    if not plan.action.touched:
        plan.hold_once(builder.change, keep=False)
    return due


def lapse(builder: ChangeBuilder, plan: Plan, outcome: str, detail: str) -> None:
    """Closes the item and records that the approval was "rejected" or has "expired", as `outcome` says."""
    asked = plan.action.consents[-1].asked
    leg = plan.action.leg(asked.data["part"])
    name = engine_events.APPROVAL_REJECTED if outcome == "rejected" else engine_events.APPROVAL_EXPIRED
    builder.close(lambda item: item.id == asked.id)
    data = {**record.about(plan, leg), "reason": outcome, "detail": detail}
    event = builder.report(plan.step, plan.trigger, name, data, outcome)
    if plan.action.touched:
        record.stop(builder, plan, leg, Stop(ItemKind.FAILED, outcome, detail))
    elif outcome == "expired" and outcome not in plan.step.outcomes and not plan.process.listeners(name):
        builder.open(event, ItemKind.FAILED, plan.step.name, plan.trigger)  # or nobody would ever know
