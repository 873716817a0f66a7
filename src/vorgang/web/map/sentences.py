"""A step in whole sentences, for people who read no YAML."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from markupsafe import Markup

from vorgang.core.exact_json import Data, Json
from vorgang.core.steps import Agent, Person, Process, Rule, Step, Timer
from vorgang.core.templates import Template
from vorgang.editor import conditions
from vorgang.editor.conditions import Comparison, Subject
from vorgang.steps.display import condition_text
from vorgang.steps.kinds import KINDS
from vorgang.web.map.step_facts import span
from vorgang.web.names import choice_label, field_label, type_name
from vorgang.web.translator import Translator


def subject_name(t: Translator, subject: Subject, schema: Data) -> str:
    if subject[0] == "has":
        return t("The event “{}”", type_name(t, subject[1]))
    own = field_label(t, subject[-1], schema)
    return own if subject[0] == "event" else t("{} (from “{}”)", own, type_name(t, subject[1]))


def value_name(t: Translator, value: Json, schema: Data) -> str:
    if isinstance(value, bool):
        return t("yes") if value else t("no")
    return choice_label(t, value, schema) or (t.number(value) if isinstance(value, int | Decimal) else str(value))


def _filled(text: str, *values: object) -> Markup:
    """Fills a sentence's gaps. All that is not markup already is escaped."""
    return Markup.escape(text).format(*values)


class Teller:
    """Tells of the steps of one process."""

    def __init__(self, t: Translator, process: Process) -> None:
        self._t, self._process = t, process

    def _names(self, names: Iterable[str], between: str) -> Markup:
        return Markup.escape(between).join(Markup("<em>{}</em>").format(type_name(self._t, name)) for name in names)

    def either(self, names: Iterable[str]) -> Markup:
        return self._names(names, self._t(" or "))

    def _comparison(self, step: Step, row: Comparison) -> str:
        t, subject = self._t, row.subject
        owners = step.hears if subject[0] == "event" else subject[1:2]
        schema = next(filter(None, (self._process.type(name).schema_at(subject[-1]) for name in owners)), {})
        value = "" if row.value is None else value_name(t, row.value, schema.get("items") or schema)
        return f"{subject_name(t, subject, schema)} {t.say(conditions.TESTS[row.test])} {value}".strip()

    def condition(self, step: Step, when: Template) -> Markup:
        if condition_text(when) == "false":
            return Markup.escape(self._t("(no condition given yet)"))
        if not (simple := conditions.read(when.source)):
            return Markup("<code>{}</code>").format(condition_text(when))
        between = self._t(" and ") if simple.joiner == "and" else self._t(" or ")
        return Markup.escape(between).join(Markup("<b>{}</b>").format(self._comparison(step, r)) for r in simple.rows)

    def of(self, step: Step) -> Iterator[Markup]:
        t = self._t
        does = t.say(KINDS[step.kind].does, "{0}", "{1}")
        yield _filled(does, self.either(step.listens), self.either(step.writes) or t("nothing"))
        if step.joins:
            yield _filled(t("It first waits until all of these are there: {}."), self._names(step.joins, ", "))
        if step.when:
            yield _filled(t("It runs only if this holds: {}."), self.condition(step, step.when))
        if step.each:
            yield Markup.escape(t("If there are several, each is dealt with by itself."))
        for gate in step.only_after:
            yield _filled(t("It never runs unless {} has come before."), self.either(gate))
        yield from self._particulars(step)
        yield from self._oversight(step)
        for outcome, name in step.outcomes.items():
            text = (
                t("If its deadline passes, it writes {}.") if outcome == "expired" else t("If it fails, it writes {}.")
            )
            yield _filled(text, self.either([name]))

    def _particulars(self, step: Step) -> Iterator[Markup]:
        t = self._t
        if isinstance(step, Rule):
            for number, branch in enumerate(step.branches):
                result = self.either([branch.writes])
                result = _filled(t("a new case, with {}"), result) if branch.opens else result
                if branch.when:
                    yield _filled(t("If {}: {}."), self.condition(step, branch.when), result)
                elif number or branch.opens:
                    yield _filled(t("Otherwise: {}.") if number else t("It opens {}."), result)
        elif isinstance(step, Timer):
            yield Markup.escape(t("It waits until a date.") if step.until else t("It waits {}.", span(t, step.wait)))
            if step.unless:
                yield _filled(t("If {} comes first, it writes nothing."), self.either(step.unless))
        elif isinstance(step, Agent) and step.reads:
            seen = (self._seen(name, fields) for name, fields in step.reads.items())
            yield _filled(t("It sees only: {}."), Markup("; ").join(seen))
        elif isinstance(step, Person):
            yield Markup.escape(t("The task is for {}.", step.role) if step.role else t("Every clerk may decide."))
            if step.due:
                yield Markup.escape(t("The time allowed is {}.", span(t, step.due)))
            if step.overdue:
                yield Markup.escape(t("After that, it goes to {}.", step.overdue))
            if step.gives_back:
                yield _filled(t("No agent works on the case until {}."), self.either(step.gives_back))

    def _seen(self, name: str, fields: Iterable[str] | None) -> Markup:
        own = ", ".join(field_label(self._t, key, self._process.type(name).fields.get(key)) for key in fields or ())
        return self.either([name]) + (f" ({own})" if own else "")

    def _oversight(self, step: Step) -> Iterator[Markup]:
        t = self._t
        if approval := step.approval:
            who = approval.role or t("a clerk")
            yield Markup.escape(t("Nothing is sent until it is approved by: {}.", who))
            if approval.when:
                yield _filled(t("That is needed only if this holds: {}."), self.condition(step, approval.when))
            if (approval.people or 1) > 1:
                yield Markup.escape(t("It takes {} different people.", approval.people))
        if promise := step.supervision:
            share = t.percent(promise.accuracy, 0)
            yield Markup.escape(t("Its answers go to {}, until it has proved to be {} right.", promise.role, share))
        if step.role and not step.by_person:
            yield Markup.escape(t("What goes wrong here is for {}.", step.role))
