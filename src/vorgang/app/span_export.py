"""Sets up the OpenTelemetry SDK from the standard OTEL_* variables. For commands only: a program sets its own."""

import logging
import os
from typing import Any

log = logging.getLogger("vorgang")
_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def _otlp_setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


def _wanted() -> list[str]:
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return []
    listed = os.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if _otlp_setting("ENDPOINT") else "")
    protocol = (_otlp_setting("PROTOCOL") or "http/protobuf").strip()
    names = [name.strip().lower() for name in listed.split(",")]
    return [_OTLP.get(protocol, protocol) if name == "otlp" else name for name in names if name not in ("", "none")]


def switch_on() -> None:
    """Starts the exporters that the environment names. A failure is only a warning, since cases must still run."""
    if not (wanted := _wanted()):
        return
    try:
        _provide(wanted)
    except (ImportError, ValueError) as error:
        log.warning('No spans are sent: %s. "vorgang[otel]" installs the SDK and OTLP.', error, extra={"facts": {}})


def _provide(exporters: list[str]) -> None:
    from importlib.metadata import entry_points

    from opentelemetry import trace
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class Provider(TracerProvider):
        def get_tracer(self, instrumenting_module_name: str, *more: Any, **named: Any) -> trace.Tracer:
            # The MCP library's spans keep a server's error message, which can quote a customer.
            if instrumenting_module_name == "mcp-python-sdk":
                return trace.NoOpTracer()
            return super().get_tracer(instrumenting_module_name, *more, **named)

    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):  # as under opentelemetry-instrument
        return
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "vorgang"}))
    provider = Provider(resource=resource)  # it reads the sampler's variables itself, and sends what is left at exit
    installed = entry_points(group="opentelemetry_traces_exporter")
    for name in exporters:
        if name not in installed.names:
            raise ImportError(f'the exporter "{name}" is not installed')
        provider.add_span_processor(BatchSpanProcessor(installed[name].load()()))
    trace.set_tracer_provider(provider)
