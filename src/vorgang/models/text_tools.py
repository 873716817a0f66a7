"""Tools for a model that cannot be offered any: they are listed in its prompt, and a call is an answer of its own
form.
"""

from vorgang.core import exact_json
from vorgang.core.event_types import record, relocated
from vorgang.core.exact_json import Data
from vorgang.formats.excerpts import inert
from vorgang.ports import Request


def tools_as_text(request: Request) -> tuple[list[Data], Data]:
    """Returns the messages and the schema, with the tools and their calls written into both."""
    messages = []
    for message in request.messages:
        calls = [call["function"] for call in message.get("tool_calls", [])]
        asked = "\n".join(f'{{"tool": "{call["name"]}", "arguments": {call["arguments"]}}}' for call in calls)
        messages.append({"role": message["role"].replace("tool", "user"), "content": asked or message["content"]})
    if not request.tools:
        return messages, request.schema
    listed = "".join(f"\n- {inert(exact_json.dumps(tool, spaced=True))}" for tool in request.tools)
    messages[0]["content"] += (
        f'\nTo look something up first, answer {{"tool": NAME, "arguments": {{...}}}}. Tools:{listed}'
    )
    options = [
        record(
            {
                "tool": {"enum": [tool["name"]]},
                "arguments": relocated(tool["parameters"], f"/anyOf/{index}/properties/arguments"),
            },
            ["tool", "arguments"],
        )
        for index, tool in enumerate(request.tools, 1)
    ]
    return messages, {"anyOf": [relocated(request.schema, "/anyOf/0"), *options]}
