"""DBOS and LangGraph on cases of five steps that add one. Runs under the peers' own interpreter.

Each peer tries its settings on a few cases, and is then measured at the fastest. All settings commit every step.
"""

import asyncio
import sqlite3
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib.metadata import version
from typing import TypedDict

from contenders import STEPS, require, serve


def at_its_best(settings, cases, repeats):
    """A setting runs a number of cases, checks what was stored, and returns the seconds and how it syncs."""
    trials = {}
    for name, run in settings.items():
        run(2)
        trials[name], _ = run(max(cases // 5, 2))
    best = min(trials, key=trials.get)
    runs = [settings[best](cases) for _ in range(repeats)]
    return {"rates": [cases * STEPS / seconds for seconds, _ in runs], "setting": f"{best}; {runs[0][1]}"}


def durability(store, ask):
    """`ask` puts a question to one of the peer's own connections."""
    if "://" in store:
        found = {name: ask(f"SHOW {name}") for name in ("fsync", "synchronous_commit")}
        require(set(found.values()) == {"on"}, f"a commit is not durable with {found}.")
        return "fsync=on, synchronous_commit=on"
    require(ask("PRAGMA synchronous") == 2, "the peer's SQLite is not at synchronous=FULL.")
    return f"journal_mode={ask('PRAGMA journal_mode')}, synchronous=FULL"


def in_threads(threads, start, cases):
    names = [uuid.uuid4().hex for _ in range(cases)]
    with ThreadPoolExecutor(threads) as pool:
        began = time.perf_counter()
        list(pool.map(start, names))
        return time.perf_counter() - began, names


def dbos(store, cases, repeats):
    from dbos import DBOS, SetWorkflowID

    if "://" not in store:  # DBOS would leave the file with the slower rollback journal
        with closing(sqlite3.connect(store)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
    url = store if "://" in store else f"sqlite:///{store}"
    instance = DBOS(config={"name": "speed", "system_database_url": url, "log_level": "ERROR"})

    @DBOS.step()
    def add_one(number):
        return number + 1

    @DBOS.workflow()
    def case(number):
        for _ in range(STEPS):
            number = add_one(number)
        return number

    def start(name):  # called directly, since a queue costs further transactions
        with SetWorkflowID(name):
            case(0)

    def run(threads, cases):
        seconds, names = in_threads(threads, start, cases)
        for name in names:
            outputs = [step["output"] for step in DBOS.list_workflow_steps(name)]
            require(outputs == list(range(1, STEPS + 1)), f"DBOS stored {outputs}.")
        with instance._sys_db.engine.connect() as connection:
            return seconds, durability(store, lambda sql: connection.exec_driver_sql(sql).scalar())

    DBOS.launch()
    try:
        found = at_its_best({f"direct calls, threads: {n}": partial(run, n) for n in (1, 3, 8)}, cases, repeats)
    finally:
        DBOS.destroy()
    return {**found, "name": f"DBOS {version('dbos')}"}


class State(TypedDict):
    number: int


def chain(node, saver):
    from langgraph.graph import START, StateGraph

    graph = StateGraph(State).add_sequence([(f"step{number}", node) for number in range(STEPS)])
    return graph.add_edge(START, "step0").compile(checkpointer=saver)


def thread(name):
    return {"configurable": {"thread_id": name}}


def langgraph(store, cases, repeats):
    if on_server := "://" in store:
        from langgraph.checkpoint.postgres import PostgresSaver as Saver
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver as AsyncSaver
    else:
        from langgraph.checkpoint.sqlite import SqliteSaver as Saver
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver as AsyncSaver

    def add_one(state):
        return {"number": state["number"] + 1}

    async def add_one_async(state):
        return add_one(state)

    def checked(seconds, names):
        def ask(sql):
            row = saver.conn.execute(sql).fetchone()
            return next(iter(row.values() if on_server else row))

        for name in names:
            stored = {one.checkpoint["channel_values"].get("number") for one in saver.list(thread(name))}
            require(stored >= set(range(1, STEPS + 1)), f"LangGraph stored {stored}.")
        return seconds, durability(store, ask)

    def run(threads, cases):
        graph = chain(add_one, saver)
        return checked(
            *in_threads(threads, lambda name: graph.invoke({"number": 0}, thread(name), durability="sync"), cases)
        )

    async def in_flight(tasks, cases):
        names = [uuid.uuid4().hex for _ in range(cases)]
        async with AsyncSaver.from_conn_string(store) as own:
            graph, left = chain(add_one_async, own), iter(names)

            async def work():
                for name in left:
                    await graph.ainvoke({"number": 0}, thread(name), durability="sync")

            began = time.perf_counter()
            await asyncio.gather(*(work() for _ in range(tasks)))
            return time.perf_counter() - began, names

    with Saver.from_conn_string(store) as saver:
        saver.setup()
        settings = {f'durability="sync", threads: {n}': partial(run, n) for n in (1, 4)}
        settings['durability="sync", async, 32 in flight'] = lambda cases: checked(*asyncio.run(in_flight(32, cases)))
        return {**at_its_best(settings, cases, repeats), "name": f"LangGraph {version('langgraph')}"}


if __name__ == "__main__":
    serve(dbos, langgraph)
