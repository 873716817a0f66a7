"""Looks for what was changed or removed behind the engine's back."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable
from dataclasses import asdict
from pathlib import Path

from vorgang.core.audits import Finding, Page
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.core.steps import Process
from vorgang.operations import anchors
from vorgang.ports import Store, StoreError
from vorgang.process import loading
from vorgang.stores import audits, read

MAX_FINDINGS = 1000  # the rest are only counted, or a ruined store would fill the memory


class _Audit:
    def __init__(self, store: Store) -> None:
        self._store, self._processes = store, dict[str, Process]()
        self.counts = Counter(dict.fromkeys(("cases", "events", "attachments", "erased", "anchored", "problems"), 0))
        self.findings: list[Finding] = []

    def note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.counts["problems"] += 1
            if len(self.findings) < MAX_FINDINGS:
                self.findings.append(finding)

    async def take(self, page: Page) -> None:
        self.counts.update(cases=len(page.heads), events=page.events, attachments=page.attachments, erased=page.erased)
        self.note(page.findings)
        for case, version, sha256 in page.unattached:
            if await self._is_attachment(case, version, sha256):
                self.note([Finding(case, version, "attachment_missing", f"The attachment {sha256} is missing.")])

    async def _is_attachment(self, case: str, version: int, sha256: str) -> bool:
        """A customer's data or a target's answer may look like a file, and must not set off an alarm."""
        try:
            [event] = await self._store.read(read.events, (case, version - 1), 1)
            if event.definition not in self._processes:
                self._processes[event.definition] = loading.load(await self._store.definition(event.definition))
        except StoreError:
            raise
        except (VorgangError, IndexError):  # its files are gone or spoilt, so nothing says that it is harmless
            return True
        leaves = self._processes[event.definition].type(event.type).leaves(event.data)
        return any(is_file(leaf.schema) and leaf.value["sha256"] == sha256 for leaf in leaves)


async def _pages(store: Store, case: str | None) -> AsyncIterator[Page]:
    after: str | None = ""
    while after is not None:
        yield (page := await store.read(audits.page, after, case))
        after = page.last


async def audit(store: Store, case: str | None, anchor: Path | None, save_anchor: Path | None) -> Data:
    found = _Audit(store)
    with anchors.writing(save_anchor, sound=lambda: not found.findings) as keep:
        if anchor:
            async for finding in anchors.compare(store, anchor, case):
                found.counts["anchored"] += 1
                found.note([finding] if finding else [])
        async for page in _pages(store, case):
            await found.take(page)
            keep(page.heads)
        found.note(await store.read(audits.traces, case, MAX_FINDINGS))
        if case is not None and not found.counts["cases"] and not found.findings:
            raise VorgangError(f'There is no case "{shorten(case, 60)}".')
    return {**found.counts, "findings": [asdict(finding) for finding in found.findings]}
