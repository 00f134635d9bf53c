"""Stands between Dynamo and every backend. See Note [Halving a compilation]."""

import contextlib
import enum
from typing import Any

import torch

from cct import _graphs, _torch
from cct._process import no_logging


class Stage(enum.IntEnum):
    """As `Reach::Stage`."""

    NOTHING = 0
    DYNAMO = 1
    AOT_AUTOGRAD = 2
    BACKEND = 3


def _earlier_backend(stage: Stage, backend: str) -> str | None:
    if stage == Stage.DYNAMO:
        return "eager"
    if stage == Stage.BACKEND or backend == "eager" or backend.startswith("aot_eager"):
        return None
    return "aot_eager_decomp_partition" if backend == "inductor" else "aot_eager"


def turn_off() -> contextlib.ExitStack:
    """Until the result is closed."""
    scope = contextlib.ExitStack()
    if _torch.has_imported_dynamo():  # Or nothing is compiled, and that takes seconds.
        scope.enter_context(torch.compiler.set_stance("force_eager"))
    return scope


class Probe:
    """Until it is closed, torch.compile goes only so far, and on only so many nodes."""

    def __init__(self, stage: int, limit: int | None) -> None:
        self.backend = ""
        self.nodes: list[_graphs.Call] = []
        self._stage = Stage(stage)
        self._limit = limit

        torch.compiler.reset()
        with contextlib.ExitStack() as scope:
            scope.callback(torch.compiler.reset)
            for setting in _torch.compile_settings():
                scope.enter_context(setting)
            scope.enter_context(no_logging())
            if self._stage == Stage.NOTHING:
                scope.enter_context(turn_off())
            scope.enter_context(_torch.before_every_backend(self._compile))
            self.close = scope.pop_all().close

    def _compile(self, name: str, usual: _torch.Backend, module: Any, inputs: Any) -> Any:
        # Some operators, such as cond, call torch.compile themselves with the eager backend.
        if self.backend in ("", "eager"):
            self.backend = name
        earlier = _earlier_backend(self._stage, name)

        def backend(part: Any) -> Any:
            if earlier is not None:
                return _torch.backend_named(earlier)(part, inputs)
            if name != "inductor":
                return usual(part, inputs)
            with _torch.dropout_on_eagers_strides():
                return usual(part, inputs)

        calls = _graphs.calls_in(module.graph)
        count = len(calls) if self._limit is None else self._limit - len(self.nodes)
        self.nodes += map(_graphs.describe, calls)
        if count >= len(calls):
            return backend(module)
        return _graphs.compile_head(module, count, backend) if count > 0 else module.forward
