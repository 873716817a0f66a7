"""What an operator's tools learn of a run: spans and a log record. Only ids, names from the files, and numbers.

Nothing here may take a value from an event, a prompt, a request, a result or an exception's message.
"""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from vorgang.core import engine_events
from vorgang.core.ledger import ModelCall
from vorgang.core.outcomes import CallOutcome, RunEnd
from vorgang.core.settings import ModelSettings
from vorgang.engine.run import Run
from vorgang.ports import Delivery, ModelError, Receipt, Reply, Request

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

log = logging.getLogger("vorgang.runs")
Facts = dict[str, Any]
_PROVIDERS = {"azure": "azure.ai.openai", "foundry": "azure.ai.inference"}  # the conventions' names, where they differ
_FINISH = {"complete": "stop", "truncated": "length", "refused": "content_filter"}


def tracer() -> "Tracer | None":
    """Returns a tracer, or None unless the program has set a provider. Without one, the API is not imported."""
    if "opentelemetry.trace" not in sys.modules and "OTEL_PYTHON_TRACER_PROVIDER" not in os.environ:
        return None
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    idle = isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)
    return None if idle else provider.get_tracer("vorgang")


def watching(run: Run) -> AbstractContextManager[object]:
    """Returns what to put around a run, which does nothing if neither a tracer nor a debug log would hear of it."""
    return _watched(run) if run.context.tracer or log.isEnabledFor(logging.DEBUG) else _UNWATCHED


@contextmanager
def _watched(run: Run) -> Iterator[None]:
    watch = None
    with _harmless():
        watch = Watch(run)
    try:
        yield
    finally:
        if watch:
            with _harmless():
                watch.end()


@contextmanager
def _harmless() -> Iterator[None]:
    """Logs an error and goes on, since an onlooker's fault must cost neither the run nor the worker."""
    try:
        yield
    except Exception as error:
        log.error("A run could not be traced: %s", type(error).__name__)


class Watch:
    """The span and the log record of one run, for as long as one worker has it in hand."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._version = run.case.version
        self._began = time.monotonic()
        self._span: Span | None = None
        if run.context.tracer:
            from opentelemetry import context, trace

            # The API has no way to give a root span a trace id. So the outside event stands in as a remote parent.
            trace_id = int(run.trigger.correlation, 16)
            sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
            parent = trace.NonRecordingSpan(trace.SpanContext(trace_id, trace_id % 2**64 or 1, True, sampled))
            self._span = run.context.tracer.start_span(f"run {run.step.name}", trace.set_span_in_context(parent))
            self._outer = context.attach(trace.set_span_in_context(self._span))

    def end(self) -> None:
        facts = self._facts()
        log.debug("The run of %s has ended: %s.", facts["step"], facts["outcome"], extra={"facts": facts})
        if self._span:
            from opentelemetry import context

            context.detach(self._outer)
            _describe(self._span, {f"vorgang.{key}": value for key, value in facts.items() if key != "seconds"})
            if facts["outcome"] in (RunEnd.FAILED, RunEnd.LIMIT_REACHED, "interrupted"):
                _fail(self._span, facts["reason"] or facts["outcome"])
            self._span.end()

    def _facts(self) -> Facts:
        run = self._run
        written = [event for event in run.case.events[self._version :] if event.run == run.id]
        # Only the engine's own events: in a process's, a field "reason" may be a customer's words.
        reasons = [
            event.data.get("reason") if event.type.startswith(engine_events.PREFIX) else event.notes.get("held")
            for event in written
        ]
        return {
            "case": run.case.id,
            "run": run.id,
            "correlation": run.trigger.correlation,
            "definition": run.process.id,
            "step": run.step.name,
            "kind": run.step.kind,
            "trigger": run.trigger.type,
            "outcome": run.end or "interrupted",
            "reason": next(filter(None, reversed(reasons)), None),
            "wrote": [event.type for event in written],
            "seconds": round(time.monotonic() - self._began, 6),
        }


def _describe(span: "Span", facts: Facts) -> None:
    span.set_attributes({key: value for key, value in facts.items() if value is not None})


def _fail(span: "Span", word: str) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("error.type", word)
    span.set_status(StatusCode.ERROR)


class Call:
    """The span of a call to a model or to the outside. With no span, it does nothing."""

    def __init__(self, span: "Span | None" = None) -> None:
        self._span = span

    def named_in(self, delivery: Delivery) -> Delivery:
        """Returns the delivery with this span as its `traceparent`."""
        if not self._span or not (own := self._span.get_span_context()).is_valid:
            return delivery
        return replace(delivery, traceparent=f"00-{own.trace_id:032x}-{own.span_id:016x}-{own.trace_flags:02x}")

    def received(self, receipt: Receipt) -> None:
        if self._span:
            status = (receipt.result or {}).get("status")
            _describe(self._span, {"vorgang.outcome": receipt.outcome, "vorgang.status": status})
            if receipt.outcome != CallOutcome.ACCEPTED:
                _fail(self._span, receipt.outcome)

    def answered(self, reply: Reply) -> None:
        if not self._span:
            return
        finish = "tool_call" if reply.calls else _FINISH.get(reply.end, "error")
        self._span.set_attribute("gen_ai.response.finish_reasons", [finish])
        _describe(self._span, {"gen_ai.response.model": reply.model})
        if usage := reply.usage:
            counts = {
                "input_tokens": usage.input_tokens,
                "output_tokens": usage.output_tokens,
                "cache_read.input_tokens": usage.cached_tokens,
                "cache_write.input_tokens": usage.cache_write_tokens,
                "cache_creation.input_tokens": usage.cache_write_tokens,  # its name in older conventions
            }
            _describe(self._span, {f"gen_ai.usage.{key}": count for key, count in counts.items()})


class _Unwatched(Call):
    def __enter__(self) -> Call:
        return self

    def __exit__(self, *_: object) -> None:
        pass


_UNWATCHED = _Unwatched()


@contextmanager
def _client(tracer: "Tracer", name: str, facts: Facts) -> Iterator[Call]:
    from opentelemetry.trace import SpanKind

    # By default a span would keep an exception's message, and that can quote a customer.
    with tracer.start_as_current_span(
        name, kind=SpanKind.CLIENT, record_exception=False, set_status_on_exception=False
    ) as span:
        _describe(span, facts)
        try:
            yield Call(span)
        except BaseException as error:
            _fail(span, error.outcome if isinstance(error, ModelError) else type(error).__name__)
            raise


def model_call(run: Run, call: ModelCall, settings: ModelSettings, request: Request) -> AbstractContextManager[Call]:
    """Returns the span to put around a model call."""
    if not run.context.tracer:
        return _UNWATCHED
    facts = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(settings.provider, settings.provider),
        "gen_ai.request.model": settings.model,
        "gen_ai.request.max_tokens": request.output_tokens,
        "gen_ai.output.type": "json",
        "gen_ai.conversation.id": call.case,
        "vorgang.call": call.id,
        "vorgang.model": call.model,
        "vorgang.repair": call.repair,
    }
    return _client(run.context.tracer, f"chat {settings.model}", facts)


def outside_call(run: Run, via: str, delivery: Delivery) -> AbstractContextManager[Call]:
    """Returns the span to put around a call to the outside."""
    if not run.context.tracer:
        return _UNWATCHED
    request = delivery.request
    facts = {
        "vorgang.via": via,
        "vorgang.form": delivery.form,
        # These three are never templates. A path is, so it stays out.
        "vorgang.operation": request.get("method") or request.get("tool") or request.get("function"),
    }
    reading = "verify" if delivery.verifies else "read"
    verb = "write" if delivery.key else reading
    return _client(run.context.tracer, f"{verb} {via}", facts)
