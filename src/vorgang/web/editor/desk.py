"""What all of the editor's pages share: whose draft it is, the list of files, and the check."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Query, Request, Response

from vorgang.core.errors import storable
from vorgang.core.i18n import Message
from vorgang.core.roles import User
from vorgang.core.steps import Process, Step
from vorgang.editor import check, diff, edits, publish
from vorgang.editor.draft import Draft, opened
from vorgang.editor.edits import Objection, Refused
from vorgang.editor.open_case_sample import OpenCases
from vorgang.editor.protected import Protection
from vorgang.process import event_types
from vorgang.steps.kinds import KINDS
from vorgang.web.problems import for_a_person, problem
from vorgang.web.render import page
from vorgang.web.sign_in import Editor
from vorgang.web.site import Here, Site
from vorgang.web.translator import translator

MAX_FINDINGS = 50


@dataclass(frozen=True)
class Entry:
    file: str
    step: Step | None
    state: str  # "", "changed", "new", "removed" or "clash"
    guarded: bool


def _in_order(process: Process) -> list[Step]:
    """As a case meets them."""
    outside = (step for name, kind in process.declared.items() if kind.outside for step in process.listeners(name))
    found = list({step.name: step for step in (*process.intakes, *outside)}.values())
    for step in found:
        found += {s.name: s for name in step.outputs for s in process.listeners(name) if s not in found}.values()
    return found + [step for step in process.steps.values() if step not in found]


@dataclass(frozen=True)
class Desk:
    request: Request
    site: Site
    user: User
    draft: Draft

    def url(self, path: str = "") -> str:
        whose = f"?{urlencode({'draft': self.draft.author})}" if self.draft.author != self.user.name else ""
        return f"/editor{path}{whose}"

    def file_url(self, name: str) -> str:
        return self.url(f"/files/{quote(name, safe='')}")

    async def again(self) -> "Desk":
        draft = await opened(self.site.context, self.site.folder, self.draft.author)
        return Desk(self.request, self.site, self.user, draft)

    def entries(self, process: Process) -> list[Entry]:
        draft, live = self.draft, self.draft.live
        if (protection := live.prepared.get(Protection)) is None:
            protection = live.prepared[Protection] = Protection(live)
        steps = {step.file: step for step in _in_order(process)}
        steps |= {step.file: step for step in live.steps.values() if step.file not in steps}
        present = {*draft.files, *(edit.file for edit in draft.edits)}
        names = dict.fromkeys(name for name in (event_types.FILE, *steps, *sorted(present)) if name in present)
        states = {e.file: "new" if e.base is None else "removed" if e.text is None else "changed" for e in draft.edits}
        states |= {edit.file: "clash" for edit in draft.clashes}
        guarded = {step.file for step in live.steps.values() if step.name in protection.gates}
        return [Entry(name, steps.get(name), states.get(name, ""), name in guarded) for name in names]

    async def show(
        self, template: str, status: int = 200, *, refusal: Sequence[Objection] = (), **values: Any
    ) -> Response:
        findings, draft = await check.examine(self.draft), self.draft
        stranded: Sequence[object] | None = []
        if findings.loaded and draft.edits:
            cases: OpenCases = self.site.kept.setdefault(OpenCases, OpenCases(self.site.folder))
            stranded = await cases.stranded(findings.loaded[0], draft.live, findings.loaded[1])
        shared = {
            "desk": self,
            "draft": draft,
            "entries": self.entries(findings.loaded[1] if findings.loaded else draft.live),
            "findings": findings,
            "warnings": [*(stranded or ()), *(problem for problem in findings.problems if problem.warning)],
            "pending": stranded is None,
            "refusal": refusal,
            "read_only": None if draft.disk.writable else publish.READ_ONLY,
            "kinds": KINDS,
            "most": MAX_FINDINGS,
            "mark": edits.mark,
            "difference": diff.rows,
        }
        return page(self.request, f"editor/{template}.html", status, **(shared | values))

    async def refuse(self, refused: Refused, template: str, **values: Any) -> Response:
        """A person gets their page back, with all that they have typed."""
        if for_a_person(self.request):
            return await self.show(template, refused.status, refusal=refused.objections, **values)
        return self.problem(refused)

    def problem(self, refused: Refused) -> Response:
        t = translator(self.request)
        places = [":".join(str(part) for part in (one.file, one.line) if part) for one in refused.objections]
        causes = [f"{at}  {t.say(o.message)}".strip() for at, o in zip(places, refused.objections, strict=True)]
        return problem(self.request, refused.status, causes)


async def _desk(
    request: Request, site: Here, user: Editor, whose: Annotated[str, Query(alias="draft", max_length=200)] = ""
) -> Desk:
    if whose not in ("", user.name) and not user.may("admin"):
        said = Message("Only an admin may open somebody else's draft.")
        raise HTTPException(403, translator(request).say(said))
    return Desk(request, site, user, await opened(site.context, site.folder, storable(whose) or user.name))


AtDesk = Annotated[Desk, Depends(_desk)]
