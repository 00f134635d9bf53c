"""Stands between Dynamo and every backend. See Note [Halving a compilation]."""

import contextlib
import enum
from typing import Any
from unittest import mock

import torch
import torch._functorch.config
import torch._inductor.config
from torch._dynamo import lookup_backend
from torch._dynamo.repro.after_dynamo import WrapBackendDebug

from cct import _graphs
from cct._process import no_logging


class Stage(enum.IntEnum):
    """As `Reach::Stage`."""

    NOTHING = 0
    DYNAMO = 1
    AOT_AUTOGRAD = 2
    BACKEND = 3


def _settings() -> list[Any]:
    return [
        # Dynamo must not give up quietly and leave the work to eager.
        torch._dynamo.config.patch(
            suppress_errors=False, recompile_limit=1024, accumulated_recompile_limit=1024
        ),
        # The keys of these caches leave out a custom operator's formulas, which may have changed.
        torch._functorch.config.patch(enable_autograd_cache=False),
        torch._inductor.config.patch(fx_graph_cache=False),
        # Eager's random numbers, and no pool of threads or processes in a forked worker.
        torch._inductor.config.patch(fallback_random=True, compile_threads=1),
    ]


def _dropout_on_eagers_strides() -> Any:
    """A mask is drawn in the order of memory, which Inductor was free to change in PyTorch 2.8."""
    from torch._inductor import lowering

    dropout = torch.ops.aten.native_dropout.default
    constraint = lowering.maybe_layout_constraints(dropout) or lowering.constrain_to_fx_strides
    return mock.patch.dict(lowering._maybe_layout_constraints, {dropout: constraint})


def _earlier_backend(stage: Stage, backend: str) -> str | None:
    if stage == Stage.DYNAMO:
        return "eager"
    if stage == Stage.BACKEND or backend == "eager" or backend.startswith("aot_eager"):
        return None
    return "aot_eager_decomp_partition" if backend == "inductor" else "aot_eager"


def turn_off() -> contextlib.ExitStack:
    """Until the result is closed."""
    scope = contextlib.ExitStack()
    scope.enter_context(torch.compiler.set_stance("force_eager"))
    return scope


class Probe:
    """Until it is closed, torch.compile goes only so far, and on only so many nodes."""

    def __init__(self, stage: int, limit: int | None) -> None:
        self.backend = ""
        self.nodes: list[_graphs.Call] = []
        self._stage = Stage(stage)
        self._limit = limit
        self._usual = WrapBackendDebug.__call__

        def compile_graph(wrapper: Any, *args: Any, **kwargs: Any) -> Any:
            return self._compile(wrapper, *args, **kwargs)

        torch.compiler.reset()
        with contextlib.ExitStack() as scope:
            scope.callback(torch.compiler.reset)
            for setting in _settings():
                scope.enter_context(setting)
            scope.enter_context(no_logging())
            if self._stage == Stage.NOTHING:
                scope.enter_context(turn_off())
            scope.enter_context(mock.patch.object(WrapBackendDebug, "__call__", compile_graph))
            self.close = scope.pop_all().close

    def _compile(self, wrapper: Any, module: Any, inputs: Any, **kwargs: Any) -> Any:
        name = str(wrapper._compiler_name or getattr(wrapper, "__name__", "backend"))
        # Some operators, such as cond, call torch.compile themselves with the eager backend.
        if self.backend in ("", "eager"):
            self.backend = name
        earlier = _earlier_backend(self._stage, name)

        def backend(part: Any) -> Any:
            if earlier is not None:
                return lookup_backend(earlier)(part, inputs)
            with _dropout_on_eagers_strides() if name == "inductor" else contextlib.nullcontext():
                return self._usual(wrapper, part, inputs, **kwargs)

        calls = _graphs.calls_in(module.graph)
        count = len(calls) if self._limit is None else self._limit - len(self.nodes)
        self.nodes += map(_graphs.describe, calls)
        if count >= len(calls):
            return backend(module)
        return _graphs.compile_head(module, count, backend) if count > 0 else module.forward
