"""All that is said to Temporal: one workflow with one activity, whose input is the id of a work row."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfigProfile
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from vorgang.core.errors import VorgangError, shorten
from vorgang.fleet.queues import Fleet

ACTIVITY = "vorgang.run"
PATIENCE = timedelta(seconds=5)  # for one call to Temporal, and for a sign of life from a worker
LIFETIME = timedelta(days=1)  # of a hand-off that nobody takes. A run that lasts longer goes on regardless.
Take = Callable[[str, str], Awaitable[bool]]


class Unavailable(Exception):
    """Temporal did not take a hand-off, and may later."""


@workflow.defn(name="vorgang.work")
class HandOff:
    @workflow.run
    async def run(self, row: str) -> bool:
        return bool(
            await workflow.execute_activity(ACTIVITY, row, start_to_close_timeout=LIFETIME, heartbeat_timeout=PATIENCE)
        )


class Temporal:
    """A connection to Temporal, and the queues that this machine polls there."""

    def __init__(self, client: Client, fleet: Fleet) -> None:
        self._client, self._fleet = client, fleet
        self._pollers: dict[str, tuple[Worker, asyncio.Task[None]]] = {}

    async def hand_over(self, rows: Mapping[tuple[str, str], str]) -> None:
        """Starts a hand-off for each row, given by queue and name. One that is still open under its name stays."""
        starts = (self._start(queue, name, row) for (queue, name), row in rows.items())
        for error in filter(None, await asyncio.gather(*starts, return_exceptions=True)):
            if not isinstance(error, RPCError):
                raise error
            said = f"Temporal at {self._fleet.temporal} takes no work: {shorten(error.message).rstrip('.')}."
            refused = error.status in (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNAUTHENTICATED)
            raise VorgangError(said) if refused else Unavailable(said)

    async def _start(self, queue: str, name: str, row: str) -> None:
        await self._client.start_workflow(
            HandOff.run,
            row,
            id=f"{self._fleet.prefix}.{name}",
            task_queue=f"{self._fleet.prefix}.{queue}",
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            execution_timeout=LIFETIME,
            task_timeout=PATIENCE,
            rpc_timeout=PATIENCE,
        )

    def serve(self, queue: str, take: Take, slots: int, rate: float | None) -> None:
        """Begins to poll a queue, unless it is polled already."""
        if queue in self._pollers:
            return

        @activity.defn(name=ACTIVITY)
        async def run(row: str) -> bool:
            taking = asyncio.ensure_future(take(queue, row))
            while not taking.done():
                activity.heartbeat()
                # Only a lost lease ends a run. Cut short by Temporal, a call would have an unknown outcome.
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([taking], timeout=1)
            return taking.result()

        worker = Worker(
            self._client,
            task_queue=f"{self._fleet.prefix}.{queue}",
            workflows=[HandOff],
            activities=[run],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,  # so that no workflow waits for a worker that has died
            max_concurrent_activities=slots,
            max_task_queue_activities_per_second=rate,
            disable_eager_activity_execution=True,  # which would go round the rate
            max_heartbeat_throttle_interval=PATIENCE / 3,
        )
        self._pollers[queue] = worker, asyncio.create_task(worker.run())

    def raise_if_broken(self) -> None:
        for queue, (_, polling) in self._pollers.items():
            if polling.done():
                error = polling.exception()
                cause = shorten(str(error and (error.__cause__ or error)))
                raise VorgangError(f'Temporal at {self._fleet.temporal} refuses the queue "{queue}": {cause}')

    async def close(self) -> None:
        """Stops polling. All runs have ended by now, so nothing is lost if Temporal does not answer."""
        ending = [asyncio.create_task(worker.shutdown()) for worker, _ in self._pollers.values()]
        if ending:
            await asyncio.wait(ending, timeout=PATIENCE.total_seconds())


async def _connect(address: str) -> Client:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal():
        raise VorgangError(f'The address of Temporal must be HOST:PORT, not "{shorten(address, 80)}".')
    try:
        # Without the file of profiles, whose key may be meant for another server.
        options = ClientConfigProfile.load(disable_file=True).to_client_connect_config()
        options["target_host"] = address
        async with asyncio.timeout(2 * PATIENCE.total_seconds()):
            client = await Client.connect(**options)
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except (RPCError, RuntimeError, ValueError, OSError) as error:
        cause = shorten(str(error)).rstrip(".") or "It does not answer"
        advice = "Check the address, and TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS in the environment."
        raise VorgangError(f"Temporal at {address} cannot be used: {cause}.\n{advice}") from None
    return client


@asynccontextmanager
async def connected(fleet: Fleet) -> AsyncIterator[Temporal]:
    temporal = Temporal(await _connect(fleet.temporal), fleet)
    try:
        yield temporal
    finally:
        await temporal.close()
