"""The editor's pages. Every route needs the right to edit."""

from fastapi import APIRouter

from vorgang.web.editor import history, review, steps, trying

PARTS = (steps, review, trying, history)
router = APIRouter(include_in_schema=False)
for part in PARTS:
    router.include_router(part.router)
