"""Lets many runs share one trip to the disk."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from vorgang.ports import StoreBusy

A = TypeVar("A")
T = TypeVar("T")


class Shared(Generic[A, T]):
    """Turns a call on a list into a call on one entry. What is asked while one call is under way shares the next."""

    def __init__(self, call: Callable[[list[A]], Awaitable[Sequence[T]]]) -> None:
        self._call = call
        self._waiting: list[tuple[A, asyncio.Future[T]]] = []
        self._caller: asyncio.Task[None] | None = None

    def __call__(self, question: A) -> "asyncio.Future[T]":
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        if self._caller is None or self._caller.done():
            self._caller = asyncio.create_task(self._ask_waiting())
        return answer

    async def _ask_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._ask(batch)
            await asyncio.sleep(0)  # those who have their answer may bring their next question

    async def _ask(self, batch: list[tuple[A, "asyncio.Future[T]"]]) -> None:
        try:
            results = await self._call([question for question, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, StoreBusy):  # a bad one must not take the others with it
                for single in batch:
                    await self._ask([single])
            for _, answer in batch:
                if not answer.done():
                    answer.set_exception(error)
            return
        for (_, answer), result in zip(batch, results, strict=True):
            if not answer.done():
                answer.set_result(result)


def shared_look(look: Callable[[], Awaitable[T]]) -> Callable[[], "asyncio.Future[T]"]:
    """Returns `look`, with one call serving all who asked before it began. No answer is older than its question."""

    async def for_all(asked: list[None]) -> list[T]:
        return [await look()] * len(asked)

    return partial(Shared(for_all), None)
