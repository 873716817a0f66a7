"""Lays a directed graph out from top to bottom, after Sugiyama. No line passes through a box.

An edge has a place of its own in every layer that it crosses, and turns only in the gaps between layers.
"""

from bisect import bisect_right, insort
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

Point = tuple[float, float]
GAP, LANE, DROP, MARGIN = 24, 14, 30, 12  # between boxes, beside a line, between layers, around all
SWEEPS = 12
WIDE, PULL = 1200, 0.05  # past this width, each sweep moves a box by this share towards the middle


@dataclass(eq=False)
class _Place:
    width: float = 0  # 0 for an edge that passes by
    height: float = 0
    x: float = 0  # of its middle
    layer: int = 0
    above: list["_Place"] = field(default_factory=list)
    below: list["_Place"] = field(default_factory=list)


@dataclass(frozen=True)
class Line:
    start: str
    end: str
    back: bool  # it closes a loop, and leads upwards
    points: list[Point]  # from top to bottom, in pairs: straight within a pair, and curved from one to the next


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    corners: dict[str, Point]  # top left
    lines: list[Line]


def _flow(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> list[str]:
    """Orders the nodes so that only the edges that close a loop lead backwards."""
    onward: dict[str, list[str]] = {node: [] for node in nodes}
    for start, end in edges:
        onward[start].append(end)
    finished: list[str] = []
    seen: set[str] = set()
    ends = {end for _, end in edges}
    for root in sorted(nodes, key=ends.__contains__):
        path = [] if root in seen else [root]
        while path:
            seen.add(path[-1])
            unseen = next((node for node in onward[path[-1]] if node not in seen), None)
            if unseen is None:
                finished.append(path.pop())
            else:
                path.append(unseen)
    return finished[::-1]


def _crossings(layers: list[list[_Place]]) -> int:
    count = 0
    for upper, lower in pairwise(layers):
        index = {place: n for n, place in enumerate(lower)}
        seen: list[int] = []
        for end in (end for place in upper for end in sorted(index[below] for below in place.below)):
            count += len(seen) - bisect_right(seen, end)
            insort(seen, end)
    return count


def _untangled(layers: list[list[_Place]]) -> list[list[_Place]]:
    """Reorders each layer, and returns the order with the fewest crossings that was found."""
    best = (_crossings(layers), [*map(list, layers)])
    for sweep in range(2 * SWEEPS):
        down = sweep % 2 == 0
        for fixed, layer in pairwise(layers if down else layers[::-1]):
            index = {place: n for n, place in enumerate(fixed)}
            pulls = {p: fmean(map(index.__getitem__, near)) for p in layer if (near := p.above if down else p.below)}
            # Ties are broken both ways in turn, or the sweeps would soon find nothing to change.
            pulled = iter(sorted(reversed(pulls) if sweep % 4 > 1 else pulls, key=pulls.__getitem__))
            layer[:] = [next(pulled) if place in pulls else place for place in layer]
        if (count := _crossings(layers)) < best[0]:
            best = (count, [*map(list, layers)])
    return best[1]


def _settle(layer: list[_Place], above: bool, below: bool, pull: float) -> None:
    """Moves each place as near to its neighbours as order and gaps allow. Those that push each other move as one."""
    blocks: list[tuple[float, float, int]] = []  # where it wants to be, its weight, its length
    offsets = [0.0]
    for left, right in pairwise(layer):
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + (GAP if left.width and right.width else LANE))
    for place, offset in zip(layer, offsets, strict=True):
        near = (place.above if above else []) + (place.below if below else [])
        weights = [1.0 if place.width or other.width else 4.0 for other in near] or [0.01]  # long lines stay straight
        middle = fmean([other.x for other in near] or [place.x], weights) * (1 - pull)
        wish, weight, length = middle - offset, sum(weights), 1
        while blocks and blocks[-1][0] > wish:
            other, more, longer = blocks.pop()
            wish, weight, length = (wish * weight + other * more) / (weight + more), weight + more, length + longer
        blocks.append((wish, weight, length))
    wishes = [wish for wish, _, length in blocks for _ in range(length)]
    for place, wish, offset in zip(layer, wishes, offsets, strict=True):
        place.x = wish + offset


def _spread(layers: list[list[_Place]]) -> None:
    for sweep in range(3 * SWEEPS):
        down = sweep % 2 == 0
        both = 2 <= sweep < 3 * SWEEPS - 2  # the last two straighten the lines
        for layer in layers if down else layers[::-1]:
            _settle(layer, down or both, not down or both, 0)
    # A long process drifts sideways with every branch. Drawing it in bends its lines, so only a wide one is.
    if max(layer[-1].x for layer in layers) - min(layer[0].x for layer in layers) > WIDE:
        for sweep in range(3 * SWEEPS):
            for layer in layers if sweep % 2 else layers[::-1]:
                _settle(layer, True, True, PULL)


def _port(place: _Place, other: _Place, side: list[_Place], turn: int) -> float:
    """Where the line to `other` meets the box. Each line has its own point, so that arrows can be told apart."""
    apart = min(18.0, place.width * 0.6 / len(side))
    return place.x + apart * (sorted(side, key=lambda p: p.x).index(other) + turn - (len(side) - 1) / 2)


def lay_out(sizes: Mapping[str, Point], edges: Sequence[tuple[str, str]]) -> Layout:
    """Places boxes of these widths and heights, and routes a line for each edge."""
    if not sizes:
        return Layout(0, 0, {}, [])
    order = {node: n for n, node in enumerate(_flow(list(sizes), edges))}
    places = {node: _Place(*sizes[node]) for node in sizes}
    downward = {edge: sorted(edge, key=order.__getitem__) for edge in edges}
    for upper, lower in sorted(downward.values(), key=lambda ends: order[ends[0]]):
        places[lower].layer = max(places[lower].layer, places[upper].layer + 1)
    for node in reversed(order):  # a box goes down to where it is needed, if that shortens more lines than it stretches
        lowers = [places[lower].layer for upper, lower in downward.values() if upper == node]
        if len(lowers) > sum(lower == node for _, lower in downward.values()):
            places[node].layer = min(lowers) - 1
    layers: list[list[_Place]] = [[] for _ in range(1 + max(place.layer for place in places.values()))]
    chains = {}
    for edge, (upper, lower) in downward.items():
        between = [_Place(layer=n) for n in range(places[upper].layer + 1, places[lower].layer)]
        chains[edge] = chain = [places[upper], *between, places[lower]]
        for one, other in pairwise(chain):
            one.below.append(other)
            other.above.append(one)
    for place in dict.fromkeys([*(p for chain in chains.values() for p in chain), *places.values()]):
        layers[place.layer].append(place)
    layers = _untangled([layer for layer in layers if layer])
    _spread(layers)

    left = min(layer[0].x - layer[0].width / 2 for layer in layers) - MARGIN
    bands: dict[int, Point] = {}
    bottom = float(MARGIN - DROP)
    for layer in layers:
        for place in layer:
            place.x -= left
        # A line that goes far sideways needs more room to be followed.
        reach = max((abs(place.x - other.x) for place in layer for other in place.above), default=0)
        top = bottom + DROP + min(reach / 9, 60)
        bottom = top + max(place.height for place in layer)
        bands[layer[0].layer] = (top, bottom)

    def top_of(place: _Place) -> float:
        return (sum(bands[place.layer]) - place.height) / 2

    lines = []
    for (start, end), (first, *between, last) in chains.items():
        back = order[start] > order[end]
        turn = int(back and not between and (end, start) in chains)  # there and back between the same two boxes
        out = _port(first, [*between, last][0], first.below, turn)
        into = _port(last, [first, *between][-1], last.above, turn)
        points = [(out, top_of(first) + first.height), (out, bands[first.layer][1])]
        points += [(place.x, y) for place in between for y in bands[place.layer]]
        lines.append(Line(start, end, back, [*points, (into, bands[last.layer][0]), (into, top_of(last))]))
    return Layout(
        width=max(layer[-1].x + layer[-1].width / 2 for layer in layers) + MARGIN,
        height=bottom + MARGIN,
        corners={node: (place.x - place.width / 2, top_of(place)) for node, place in places.items()},
        lines=lines,
    )
