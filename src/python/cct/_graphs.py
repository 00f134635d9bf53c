"""The calls in a graph of Dynamo's, and the graph cut in two after one of them."""

import linecache
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, GraphModule, Node

from cct import _frames, _torch

_PLACE = re.compile(r'File "(.*)", line (\d+), in (.*)')


class Call(NamedTuple):
    op: str
    text: str
    frames: list[_frames.Frame]


def _is_flat(node: Node) -> bool:
    """Whether a backend can return its value."""
    kinds = torch.Tensor | torch.SymInt | torch.SymFloat | torch.SymBool
    return isinstance(_torch.example_value_of(node), kinds)


def _unpacks(node: Node) -> bool:
    return node.target is operator.getitem and not _is_flat(node.all_input_nodes[0])


def calls_in(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op.startswith("call_") and not _unpacks(node)]


def _name_of(node: Node) -> str:
    target: Any = node.target
    if node.op == "call_method":
        return f"Tensor.{target}"
    if _torch.is_overload(target):
        target = target.overloadpacket
    if _torch.is_packet(target):
        return _torch.name_of_packet(target)
    module = (getattr(target, "__module__", None) or "").removeprefix("_")
    name = torch.overrides.resolve_name(target) if callable(target) else target
    return name or f"{module}.{getattr(target, '__name__', target)}"


def describe(node: Node) -> Call:
    words = [*map(repr, node.args), *(f"{name}={value!r}" for name, value in node.kwargs.items())]
    frames = [
        _frames.Frame(function, file, int(line), linecache.getline(file, int(line)).strip())
        for file, line, function in reversed(_PLACE.findall(node.stack_trace or ""))
        if _frames.is_users_file(file)
    ]
    op = _name_of(node)
    return Call(op, f"{node.name} = {op}({', '.join(words)})", frames)


def _head(graph: Graph, count: int) -> tuple[set[Node], list[Node]]:
    """At least so many calls, and those of their values that the rest of the graph reads."""
    calls = calls_in(graph)
    while True:
        head = set(calls[:count])
        for node in graph.nodes:
            if _unpacks(node) and node.all_input_nodes[0] in head:
                head.add(node)
        live = [node for node in graph.nodes if node in head and not head.issuperset(node.users)]
        if count >= len(calls) or all(map(_is_flat, live)):
            return head, live
        count += 1


def compile_head(
    module: GraphModule, count: int, backend: Callable[[GraphModule], Any]
) -> Callable[..., Any]:
    """Gives the backend the first calls alone, and leaves the rest to eager."""
    graph = module.graph
    head, live = _head(graph, count)
    rest = Graph()
    inputs = [node for node in graph.nodes if node.op == "placeholder"]
    copies = {node: rest.placeholder(f"given_{place}") for place, node in enumerate(inputs + live)}
    later = [node for node in graph.nodes if node not in head and node.op != "placeholder"]
    for node in later:
        copies[node] = rest.node_copy(node, copies.__getitem__)
    eager = GraphModule(module, rest)

    for node in reversed(later):
        if not node.users:
            graph.erase_node(node)
    graph.output(tuple(live))
    module.recompile()
    compiled = backend(module)
    return lambda *args: eager(*args, *compiled(*args))
