"""The editor's pages. Every route needs the right to edit."""

from fastapi import APIRouter

from vorgang.web.editor import history, review, steps, trying

router = APIRouter(include_in_schema=False)
for part in (steps, review, trying, history):
    router.include_router(part.router)
