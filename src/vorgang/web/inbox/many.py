"""One decision on many items: a preview, and then the decision on exactly what it has shown."""

from collections import Counter
from dataclasses import replace

from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core.errors import VorgangError, storable
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.core.roles import User
from vorgang.inbox import queries
from vorgang.inbox.decide import decide
from vorgang.inbox.decision import Decision
from vorgang.inbox.item import stamp
from vorgang.inbox.kinds import KINDS, offered
from vorgang.inbox.situation import Situation, situations
from vorgang.ports import StoreError
from vorgang.web.case_list import PATIENCE
from vorgang.web.forms import posts
from vorgang.web.forms.posts import Post
from vorgang.web.inbox import facts, texts
from vorgang.web.inbox.item import require_a_role
from vorgang.web.inbox.listing import rows_for
from vorgang.web.inbox.view import ListView, Viewed
from vorgang.web.render import page
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import Translator, translator

MOST = 200  # items in one go: the preview lists each, and somebody is to read it
CHOICES = (Choice.APPROVE, Choice.RETRY, Choice.REJECT, Choice.DISMISS)  # the others need words of each item's own
router = APIRouter(include_in_schema=False)


def _why_not(site: Site, t: Translator, at: Situation, user: User, word: Choice, *, is_mixed: bool) -> str | None:
    if not user.may_decide(at.role):
        return t("They are for another role.")
    if at.item.assigned_to not in (None, user.name):
        return t("A colleague has them.")
    if word not in offered(site.context.clock.now(), at) or at.has_expired(site.context.clock.now()):
        return t("This decision is not possible for them.")
    if is_mixed and (KINDS[at.item.kind].decided_singly or word == Choice.APPROVE):
        return t("They can only be decided together with others of their own kind.")
    has_news = any(event.origin == "outside" for event in at.case.events[at.item.version :])
    needs_a_look = has_news or at.overtaken_by or at.is_blind or at.item.kind == ItemKind.UNMATCHED
    if word == Choice.APPROVE and (needs_a_look or texts.why_not_by(t, at, user.name)):
        return t("They have to be opened one by one.")
    return None


async def _preview(request: Request, site: Site, user: User, view: ListView, post: Post, word: Choice) -> Response:
    t, now, newest = translator(request), site.context.clock.now(), await site.context.definitions.newest()
    if post.one("all"):
        if view.q:
            await site.indexer.catch_up(PATIENCE)
        listing = await site.reader.read(queries.listing, replace(view.selection(user), offset=0, limit=MOST))
        items, beyond = listing.items, max(listing.total - MOST, 0)
    else:
        ids = list(dict.fromkeys(post.texts.get("item", ())))
        found = [await site.reader.read(queries.one, storable(id)) for id in ids[:MOST]]
        items, beyond = [item for item in found if item], len(ids[MOST:])
    chosen, left_out = list[Situation](), Counter[str]()
    for at in await situations(site.context, site.reader, items):
        if cause := _why_not(site, t, at, user, word, is_mixed=len({item.kind for item in items}) > 1):
            left_out[cause] += 1
        else:
            chosen.append(at)
    if beyond:
        left_out[t("Up to {} are decided in one go.", MOST)] = beyond
    groups: dict[tuple[str, str], list[dict[str, object]]] = {}
    for at, (shown, gist) in zip(chosen, await rows_for(site, chosen), strict=True):
        row = {"at": shown, "gist": gist, "seen": stamp(now, at, word, newest)}
        # Whoever approves sees the whole request, as on the item's own page.
        row["calls"] = facts.calls(at) if word == Choice.APPROVE and at.item.kind == ItemKind.APPROVAL else []
        groups.setdefault((texts.label(t, at.item.kind, word), t.say(offered(now, at)[word])), []).append(row)
    return page(
        request, "many.html", view=view, words=texts, groups=groups, left_out=left_out, count=len(chosen), word=word
    )


@router.post("/decide-many")
async def decide_many(request: Request, site: Here, user: Reader, view: Viewed) -> Response:
    """Shows the preview or, if it comes from there, makes the decision on each item by itself."""
    await require_a_role(request, site, user)
    post, t = await posts.read(request), translator(request)
    if post.excess or post.one("decision") not in CHOICES:
        raise HTTPException(422, t("Please choose a decision."))
    word = Choice(post.one("decision"))
    if "confirmed" not in post.texts:
        return await _preview(request, site, user, view, post, word)
    decision = Decision(word=word, by=user.name, user=user, why=post.one("why").strip() or None)
    done, refused = 0, []
    for id, _, seen in (entry.partition(" ") for entry in list(filter(None, post.texts["confirmed"]))[:MOST]):
        if not await site.has_item(id):
            refused.append(id)
            continue
        try:
            await decide(site.context, id, replace(decision, seen=seen))
            done += 1
        except StoreError:
            raise
        except VorgangError:
            refused.append(id)
    return page(request, "many_done.html", 409 if refused else 200, view=view, done=done, refused=refused)
