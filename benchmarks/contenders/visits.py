"""What pages.py asks a server for, and what each answer must show."""

import asyncio
import hashlib
import re
from dataclasses import dataclass
from urllib.parse import quote

from prometheus_client.utils import floatToGoString

from contenders import office, require
from contenders.large import store_of
from vorgang.admin import users
from vorgang.admin import users as stored_users
from vorgang.core import engine_events
from vorgang.inbox import queries
from vorgang.inbox.queries import Selection
from vorgang.reports.case_filter import HAD
from vorgang.reports.feed import Place
from vorgang.stores import feed, read

FORM = "/forms/Meldung%20eingegangen"
NOBODY = "Eichhörnchenschaden"


@dataclass(frozen=True)
class Visit:
    name: str
    url: str
    shows: str  # a pattern; for a page that goes on, one of its answers must have it
    status: int = 200
    onward: object = None  # for a page that goes on by itself: from an answer to its next address, or None
    accept: str = "text/html"


def _counting(answer):
    return "/dashboard" if "data-counting" in answer.text else None


def _decidable(wait):
    return f"(?s){'our roof' if wait.kind == 'unmatched' else wait.case}.*<form[^>]*/inbox/{wait.id}"


def _landmarks(tx):
    first = f"version = 1 AND case_id < '{engine_events.RECORD}'"
    begun = f"SELECT case_id FROM events WHERE {first} ORDER BY recorded, case_id"
    [(last,)] = tx.all("SELECT max(number) FROM feed")
    return [row[0] for row in tx.all(f"{begun} LIMIT 2")], last


async def _look(folder):
    store = store_of(folder)
    try:
        (oldest, second), last = await store.read(_landmarks)
        [(number, middle)] = await store.read(feed.page, last // 2, last, 1)
        waits = (await store.read(queries.listing, Selection(limit=10**9))).items
        old, middle_case = await store.load([oldest, middle.case])
        if "benchmark" in [user.name for user in await store.read(stored_users.listed)]:
            await users.revoke(store, "benchmark")
        _, token = await users.add(store, "benchmark", ["admin"], [])
        return token, old, second, middle_case, Place(number, middle.id), waits, await store.read(read.recent, 1)
    finally:
        await store.close()


def plan(folder, cases):
    """An admin's token, and the visits. No page is seen before its own turn, so each has a true first request."""
    token, old, second, middle, place, waits, [newest] = asyncio.run(_look(folder))
    case, written = old.id, next(event for event in old.events if event.run)
    kinds = {wait.kind: wait for wait in waits}
    require({"task", "approval"} <= kinds.keys(), f"the open items are only of the kinds {', '.join(kinds)}.")
    files = (folder / office.PHOTO, folder / office.MAIL, office.INVOICE)
    photo, mail, invoice = (hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    serial, pages = office.SERIAL, -(-len(waits) // 25)
    return token, [
        Visit("Health", "/healthz", '"ok"'),
        Visit("Liveness", "/livez", '"ok"'),
        Visit("Readiness", "/readyz", '"ok"'),
        Visit("Sign-in", "/sign-in", 'name="token"'),
        Visit("Style sheet", "/static/base.css", "--ink"),
        Visit("Home", "/", "", 303),
        Visit("Form", FORM, 'name="email"'),
        Visit("Inbox", "/inbox", f"/inbox/{waits[0].id}"),
        Visit("Inbox, last page", f"/inbox?page={pages}", f"/inbox/{waits[-1].id}"),
        Visit("Inbox, one role and kind", "/inbox?role=sachbearbeitung&kind=task", r"/inbox/\w{16}"),
        Visit("Inbox, a search", "/inbox?q=Waschmaschine&order=newest", r"/inbox/\w{16}"),
        *(Visit(f"Item: {kind}", f"/inbox/{w.id}", _decidable(w)) for kind, w in sorted(kinds.items())),
        Visit("Cases", "/cases", f"/cases/{newest}"),
        Visit("Cases, last page", f"/cases?after={second}", f"/cases/{case}"),
        Visit("Search: the oldest case's id", f"/cases?q={case}", f'"/cases/{case}"'),
        Visit("Search: a common word", "/cases?q=Waschmaschine", "<mark>Waschmaschine"),
        Visit("Search: a hit in the oldest case", f"/cases?q=KH-{serial}", f"/cases/{case}"),
        Visit("Search: a word of every case", "/cases?q=Vertragsnummer", "<mark>Vertragsnummer"),
        Visit("Search: part of a word of every case", "/cases?q=nummer", "<mark>Vertragsnummer"),
        Visit("Search: the beginning of every address", "/cases?q=kunde7", "<mark>kunde7"),
        Visit("Search: an address", f"/cases?q=kunde{serial}@example.org", f"/cases/{case}"),
        Visit("Search: no hit", f"/cases?q={quote(NOBODY)}", "Kein Vorgang"),
        *(Visit(f"Cases: {state}", f"/cases?state={state}", "/cases.csv") for state in ("open", "closed", "person")),
        *(Visit(f"Cases: {state}", f"/cases?state={state}", "<h1") for state in ("reply", "idle", "cancelled")),
        *(Visit(f"Cases that had: {had}", f"/cases?had={had}", "<h1") for had in HAD),
        Visit("Cases of a step", "/cases?step=Erstbearbeiter", f"/cases/{newest}"),
        Visit("Cases that wait for a step", "/cases?waits_for=Auszahlung", "/cases.csv"),
        Visit("Cases as CSV", f"/cases.csv?q=KH-{serial}", case),
        Visit("Adding to a case", f"/add?case={case}", 'name="bilder"'),
        Visit("Case", f"/cases/{case}", f"kunde{serial}@example.org"),
        Visit("Trajectories", f"/trace?case={case}", "Erstbearbeiter"),
        Visit("Attachment", f"/files/{photo}", "PNG"),
        Visit("Preview of a PDF", f"/files/{invoice}/preview", "PNG"),
        Visit("Mail", f"/files/{mail}/mail", "a photo of our roof"),
        Visit("Stalled cases", "/stalled", "<h1>"),
        Visit("Correction", f"/correct?case={case}&version={written.version}", 'name=".type"'),
        Visit("Next verdict", "/next-verdict", "", 303),
        Visit("Agents, with none supervised", "/agents", "Kein Agent"),
        Visit("An unsupervised agent's answers", "/agents/cases?step=Erstbearbeiter", "keinen beaufsichtigten", 404),
        Visit("Map", "/map", "Auszahlung"),
        Visit("Map, its counts", "/map/counts", r'"items Auszahlung":\[[1-9]'),
        Visit("Step", "/map/step?name=Auszahlung", r"/inbox/\w{16}"),
        Visit("Step, as it was", f"/map/step?case={case}&event={written.version}", "Nenne dann Sparte"),
        Visit("Description", "/map/description?version=1", "Nenne dann Sparte"),
        Visit("Editor", "/editor", "erstbearbeiter.md"),
        Visit("Editor, a step", "/editor/steps/erstbearbeiter.md", "Nenne danach Sparte"),
        Visit("Editor, the events", "/editor/events", "Meldung eingegangen"),
        Visit("Editor, a new step", f"/editor/change/insert?type={quote('Fall geprüft')}&step=Weiche", "Weiche"),
        Visit("Editor, a typed case", "/editor/trial/typed", 'name="email"'),
        Visit("Editor, a file", "/editor/files/erstbearbeiter.md", "Nenne danach Sparte"),
        Visit("Editor, its check", "/editor/check?name=erstbearbeiter.md", r"\w"),
        Visit("Editor, the draft", "/editor/draft", "Entwurf"),
        Visit("Editor, trials", "/editor/trial", "<h1"),
        Visit("Editor, history", "/editor/history", "erstbearbeiter.md"),
        Visit("Editor, a version", "/editor/history/2", "danach"),
        Visit("Dashboard", "/dashboard", "nachgeprüften Ausführungen", onward=_counting),
        Visit("Dashboard, 90 days", "/dashboard?period=90d", "(?s)„default“.*<b>erstbearbeiter.md"),
        Visit("Dashboard, 24 hours of a step", "/dashboard?period=24h&step=Erstbearbeiter", r"\d Antworten"),
        Visit("API: description", "/openapi.json", '"/api/inbox"'),
        Visit("API: cases", "/api/cases?q=Sturm&state=open", '"waits_for"'),
        Visit("API: a case's events", f"/api/cases/{case}/events", f"KH-{serial}"),
        Visit("API: inbox", "/api/inbox", f'(?s){waits[0].id}.*"total":[1-9]'),
        Visit("API: inbox, last page", f"/api/inbox?after={waits[-2].id}", waits[-1].id),
        Visit("API: all events", "/api/events", r'"next":"/api/events\?after=100-'),
        Visit("API: all events, half way", f"/api/events?after={place}", f"after={place.number + 100}-"),
        Visit("API: live events", f"/api/events?after={place}", '"correlation"', accept="text/event-stream"),
        Visit("API: attachment", f"/api/files/{photo}", "PNG"),
        Visit("API: trace of a case", f"/api/traces/{case}", '"trail"'),
        Visit("API: trace of a run", f"/api/traces/{written.run}", written.run),
        Visit("API: trace of a correlation", f"/api/traces/{middle.events[0].correlation}", middle.id),
        Visit("API: trace of an event", f"/api/traces/{middle.events[1].id}", middle.id),
        Visit("API: trace of nothing", "/api/traces/nothing", "nothing", 404),
        Visit("Metrics", "/metrics", re.escape(f"vorgang_cases_total {floatToGoString(cases)}\n")),
    ]
