"""A short beginning for a new step of each kind, and the event types that it needs."""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence

# For each kind: the rest of its header, and its body in English and German.
_KINDS = {
    "agent": (
        "writes: {all}",
        "Say here what the agent is to do, as you would tell a new colleague.",
        "Beschreiben Sie hier die Aufgabe, so wie Sie sie einer neuen Kollegin erklären würden.",
    ),
    "rule": (
        "kind: rule\nrules:\n{branches}",
        "The first rule whose condition holds writes its event.",
        "Die erste Regel, deren Bedingung zutrifft, schreibt ihr Ereignis.",
    ),
    "person": (
        "kind: person\nwrites: {all}\ndue: 2 days",
        "This text is shown in the inbox. Say what is to be decided.",
        "Dieser Text erscheint im Eingang. Beschreiben Sie, was zu entscheiden ist.",
    ),
    "timer": (
        "kind: timer\nwait: 7 days\nwrites: {first}",
        "Say here what is waited for.",
        "Beschreiben Sie hier, worauf gewartet wird.",
    ),
    "reviewer": (
        "kind: reviewer\nreleases: {first}\nholds: {last}",
        "Refuse the draft if it promises anything.",
        "Lehne den Entwurf ab, wenn er etwas verbindlich zusagt.",
    ),
    "lookup": (
        "kind: lookup\ncall: {{path: /}}\nwrites: {first}",
        "Say here what is looked up.",
        "Beschreiben Sie hier, was nachgeschlagen wird.",
    ),
    "effect": (
        'kind: effect\ncall:\n  to: team@example.org\n  subject: "{{{{ case_id }}}}"\n  text: Text\n'
        "repeat: never\nwrites: {first}",
        "Say here what is sent, and to whom.",
        "Beschreiben Sie hier, was an wen verschickt wird.",
    ),
    "intake": (
        'kind: intake\nnew: {listens}\nwith:\n  text: "{{{{ mail.content }}}}"',
        "Each new mail opens a case.",
        "Jede neue Mail eröffnet einen Vorgang.",
    ),
}
KINDS = tuple(_KINDS)
_SPELLED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def file_for(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.casefold().translate(_SPELLED)).encode("ascii", "ignore").decode()
    return f"{'-'.join(re.findall('[a-z0-9]+', plain))[:50].strip('-') or 'step'}.md"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w .-]*", name) else json.dumps(name, ensure_ascii=False)


def starter(
    kind: str, name: str, listens: str, writes: Sequence[str], known: Collection[str], german: bool
) -> tuple[str, str]:
    """The step's file, and what to append to events.yaml."""
    header, *bodies = _KINDS[kind]
    usual = (
        (("released", "held"), ("freigegeben", "zurückgehalten")) if kind == "reviewer" else (("done",), ("erledigt",))
    )
    writes = [*writes, *(f"{name} {word}" for word in usual[german][len(writes) :])]
    names, heard = [_quoted(one) for one in writes], _quoted(listens)
    branches = [*(f"  - when: false\n    writes: {one}" for one in names[:-1]), f"  - writes: {names[-1]}"]
    listed = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
    header = header.format(all=listed, first=names[0], last=names[-1], branches="\n".join(branches), listens=heard)
    start = f"name: {_quoted(name)}\n" + (f"listens: {heard}\n" if kind != "intake" else "")
    shapes = {writes[0]: f"  like: {heard}\n"} if kind == "reviewer" else {}
    used = [one for one in writes if one not in known and _quoted(one) in header]
    return f"---\n{start}{header}\n---\n{bodies[german]}\n", "".join(
        f"\n{_quoted(n)}:\n{shapes.get(n, '')}" for n in used
    )
