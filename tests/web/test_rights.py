"""Who may do what. A new route fails here until it has its line."""

import re

from fastapi.routing import iter_route_contexts

from support.office import WEB, office
from vorgang.admin import users
from vorgang.web.app import app_for

OPEN, SIGNED = "anybody", "whoever has a webhook's secret"
READERS = "admin clerk editor auditor viewer"
USERS = f"{READERS} submitter monitor"
WHO = {
    "GET /healthz": OPEN,
    "HEAD /healthz": OPEN,
    "GET /livez": OPEN,
    "GET /readyz": OPEN,
    "POST /api/events": "admin clerk submitter",
    "GET /static": OPEN,
    "GET /sign-in": OPEN,
    "POST /sign-in": OPEN,
    "POST /api/webhooks/{}": SIGNED,
    "GET /": USERS,
    "POST /sign-out": USERS,
    "GET /openapi.json": USERS,
    "GET /metrics": f"{READERS} monitor",
    "POST /api/cases": "admin clerk submitter",
    "POST /api/cases/{}/events": "admin clerk submitter",
    "GET /api/cases/{}/events": READERS,
    "GET /api/cases": READERS,
    "GET /cases.csv": READERS,
    "POST /forms/.understood": OPEN,
    "POST /api/inbox/{}/assignment": "admin clerk",
    "POST /inbox/{}/assignment": "admin clerk",
    "POST /next-item": "admin clerk",
    "POST /decide-many": "admin clerk",
    "POST /reveal": READERS,
    "GET /add": "admin clerk",
    "POST /add": "admin clerk",
    "GET /api/events": READERS,
    "GET /api/files/{}": READERS,
    "GET /api/inbox": READERS,
    "POST /api/inbox/{}/decisions": "admin clerk",
    "GET /api/traces/{}": "admin auditor",
    "GET /files/{}": READERS,
    "GET /forms/{}": OPEN,
    "POST /forms/{}": OPEN,
    "GET /inbox": READERS,
    "GET /inbox/{}": READERS,
    "POST /inbox/{}": "admin clerk",
    "POST /inbox/{}/reopen": "admin clerk",
    "POST /api/inbox/{}/reopening": "admin clerk",
    "GET /correct": "admin clerk",
    "POST /correct": "admin clerk",
    "POST /note": "admin clerk",
    "POST /cancel": "admin clerk",
    "GET /next-verdict": "admin clerk",
    "POST /api/cases/{}/corrections": "admin clerk",
    "POST /api/cases/{}/notes": "admin clerk",
    "POST /api/cases/{}/cancellation": "admin clerk",
    "GET /agents": READERS,
    "GET /agents/cases": READERS,
    "GET /stalled": READERS,
    "POST /stalled/resume": "admin",
    "POST /api/cases/{}/resumption": "admin",
    "GET /files/{}/mail": READERS,
    "GET /files/{}/preview": READERS,
    "GET /cases": READERS,
    "GET /cases/{}": READERS,
    "GET /map": READERS,
    "GET /map/counts": READERS,
    "GET /map/step": READERS,
    "GET /dashboard": READERS,
    "GET /trace": "admin auditor",
    "GET /editor": "admin editor",
    "POST /editor/steps": "admin editor",
    "GET /editor/files/{}": "admin editor",
    "POST /editor/files/{}": "admin editor",
    "GET /editor/check": "admin editor",
    "GET /editor/draft": "admin editor",
    "POST /editor/publish": "admin editor",
    "POST /editor/discard": "admin editor",
    "GET /editor/trial": "admin editor",
    "POST /editor/trial": "admin editor",
    "POST /editor/trial/stop": "admin editor",
    "GET /editor/history": "admin editor",
    "GET /editor/history/{}": "admin editor",
    "POST /editor/history/{}": "admin editor",
    "POST /editor/history/{}/undo": "admin editor",
    "GET /editor/steps/{}": "admin editor",
    "POST /editor/steps/{}": "admin editor",
    "GET /editor/events": "admin editor",
    "POST /editor/events": "admin editor",
    "GET /editor/change/{}": "admin editor",
    "POST /editor/change/{}": "admin editor",
    "GET /editor/trial/typed": "admin editor",
    "POST /editor/trial/typed": "admin editor",
    "GET /map/description": READERS,
}


def routes(site):
    found = iter_route_contexts(app_for(site).routes)
    return {f"{method} {re.sub('{.*?}', '{}', route.path)}" for route in found for method in route.methods or ["GET"]}


async def test_every_route_lets_in_whom_the_table_says_and_nobody_else(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path, WEB)))
    assert routes(server.site) == set(WHO)
    await process.submit("Asked", {"text": "a"}, case="clerk.md")  # one name for every kind of id
    await process.run(until_idle=True)
    store, client = server.site.context.store, await server.client()
    tokens = {role: await server.token(role) for role in USERS.split()}
    revoked = await server.token("admin", name="gone")
    await users.revoke(store, "gone")
    wrong = ["", "x", tokens["admin"][:-1], revoked, await users.grant(store, "admin", "link")]
    strangers = [{}, {"Accept": "text/html"}, {"Cookie": f"vorgang_session={tokens['admin']}"}]
    strangers += [{"Authorization": f"Bearer {token}".strip()} for token in wrong]
    strangers += [{"Authorization": f"Bearer {revoked}", "Accept": "text/html"}]
    strangers += [{"X-Forwarded-Email": "a@example.org", "X-Forwarded-Groups": "readers"}]

    async def status(route, headers):
        method, path = route.replace("{}", "clerk.md").replace("/static", "/static/base.css").split()
        given = {"token": tokens["viewer"]} if path == "/sign-in" else None
        client.cookies.clear()
        answer = await client.request(method, path, headers={"Sec-Fetch-Site": "same-origin", **headers}, data=given)
        assert answer.status_code < 500, route
        assert "'none'" in answer.headers["content-security-policy"], route
        assert answer.headers["x-content-type-options"] == "nosniff", route
        assert answer.headers["cache-control"] == "no-store" or route == "GET /static", route
        return answer.status_code if answer.status_code in (401, 403) else "in"

    for route, who in WHO.items():
        assert {await status(route, headers) for headers in strangers} == {"in" if who == OPEN else 401}, route
        found = {role: await status(route, {"Authorization": f"Bearer {token}"}) for role, token in tokens.items()}
        allowed = (USERS if who == OPEN else who).split()
        assert found == {role: "in" if role in allowed else 401 if who == SIGNED else 403 for role in tokens}, route

    session = {"Cookie": f"vorgang_session={await users.grant(store, 'admin', 'session')}"}
    for route in (route for route, who in WHO.items() if route.startswith("POST") and who not in (OPEN, SIGNED)):
        assert await status(route, session | {"Sec-Fetch-Site": "cross-site"}) == 403, route
    for route in ("GET /no/such/page", "DELETE /api/cases", "GET /docs", "GET /healthz/x", "GET /static%2e%2e/metrics"):
        assert (await client.request(*route.split())).status_code == 401, route
