"""The process as a graph: its loops, and its drawings."""

from collections.abc import Iterator

from vorgang.core.steps import Process, Step


def _woken(process: Process, step: Step) -> list[Step]:
    """Returns the steps that this one can wake by itself. A person's step wakes none, since somebody must decide."""
    written = () if step.by_person else (*step.outputs, *step.opens)
    return [listener for name in written for listener in process.listeners(name)]


def loops(process: Process) -> Iterator[list[Step]]:
    """Yields the shortest loop through each step that no earlier loop has shown."""
    shown: set[str] = set()
    for start in process.steps.values():
        paths, seen = [[start]], set()
        while paths and start.name not in shown:
            path = paths.pop(0)
            for step in _woken(process, path[-1]):
                if step is start:
                    shown |= {member.name for member in path}
                    yield path
                    break
                if step.name not in seen:
                    seen.add(step.name)
                    paths.append([*path, step])


def _label(step: Step) -> str:
    marks = {
        "joins": step.joins,
        "each": step.each,
        "opens a case": step.opens,
        "conditional": step.when,
        "gated": step.only_after,
        "approval": step.approval,
    }
    return f"{step.name} ({', '.join([step.kind, *(word for word, given in marks.items() if given)])})"


def as_text(process: Process) -> str:
    lines: list[str] = []
    drawn: set[str] = set()

    def draw(node: str | Step, indent: str, branch: str) -> None:
        if isinstance(node, str):
            event_type = process.types[node]
            label = node + (" [from outside]" if event_type.outside else "") + (" [final]" if event_type.final else "")
            below: tuple[str | Step, ...] = process.listeners(node)
        else:
            label, below = _label(node), (*node.outputs, *node.opens)
        again = label in drawn and below
        lines.append(indent + branch + label + (" ↑ see above" if again else ""))
        drawn.add(label)
        indent += {"": "", "├─ ": "│  ", "└─ ": "   "}[branch]
        for index, child in enumerate(() if again else below, 1):
            draw(child, indent, "└─ " if index == len(below) else "├─ ")

    for intake in process.intakes:
        draw(intake, "", "")
    by_mail = {name for intake in process.intakes for name in intake.writes}
    for name, event_type in process.types.items():
        if (event_type.outside and name not in by_mail) or (event_type.line is None and process.listeners(name)):
            draw(name, "", "")
    for step in process.steps.values():
        if _label(step) not in drawn:
            draw(step.hears[0], "", "")
    return "\n".join(lines)


def as_mermaid(process: Process) -> str:
    def quoted(label: str) -> str:
        return '"' + "".join(f"#{ord(sign)};" if sign in '"#<>&`' else sign for sign in label) + '"'

    used = [
        name for name, event_type in process.types.items() if event_type.line is not None or process.listeners(name)
    ]
    ids = {name: f"e{index}" for index, name in enumerate(used)}
    lines = ["flowchart TD", *(f"  {ids[name]}([{quoted(name)}])" for name in used)]
    for index, step in enumerate(process.steps.values()):
        lines.append(f"  s{index}[{quoted(_label(step))}]")
        lines += [f"  {ids[name]} --> s{index}" for name in step.hears]
        lines += [f"  s{index} --> {ids[name]}" for name in step.outputs]
        lines += [f"  s{index} -.-> {ids[name]}" for name in step.opens]
    return "\n".join(lines)
