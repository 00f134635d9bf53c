"""Pickles what a subject is made of: tensors, operators, compiled functions, locks and pools."""

import importlib
import inspect
import io
import marshal
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import CodeType, SimpleNamespace
from typing import Any

import cloudpickle
import torch

from cct import _registrations, _torch


def _custom_op(name: str, schema: str, tags: list[str]) -> Any:
    return _torch.custom_ops().get(name) or _torch.declare_custom_op(name, schema, tags)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if _torch.is_custom_op(value):  # Its functions come after it, since they may call it.
            functions = _torch.functions_given_to(value)
            declaration = _torch.declaration_of(value)
            return _custom_op, declaration, functions, None, None, _torch.give_functions
        if isinstance(value, CodeType):  # cloudpickle may leave out its file.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, torch.Tensor) and _torch.gradient_hooks(value):
            raise pickle.PicklingError("a tensor's hooks would stay behind")
        if isinstance(value, torch.nn.Module) and _torch.is_compiled_in_place(value):
            raise pickle.PicklingError("a module would no longer be compiled")
        if _torch.is_overload(value):
            return _registrations.operator_named, (value.name(),)
        if _torch.is_packet(value):
            return _registrations.packet_named, (_torch.name_of_packet(value),)
        if inspect.isfunction(value) and (parts := _torch.parts_of_compiled(value)):
            return _compiled, parts
        if inspect.ismodule(value) and sys.modules.get(value.__name__) is value:
            return importlib.import_module, (value.__name__,)  # Of a class of its own too.
        for make in (threading.Lock, threading.RLock):  # Whoever holds it stays behind.
            if type(value) is type(make()):
                return _new_lock, (make is threading.RLock,)
        if type(value) is ThreadPoolExecutor:
            return ThreadPoolExecutor, (vars(value)["_max_workers"],)
        return super().reducer_override(value)


def _compiled(compiler: Callable[[object], object], function: object) -> object:
    return compiler(function)


def _new_lock(is_reentrant: bool) -> object:
    return threading.RLock() if is_reentrant else threading.Lock()


def saved(value: object) -> bytes:
    """By way of torch.save, which keeps tensors that share memory so."""
    file = io.BytesIO()
    pickler: Any = SimpleNamespace(Pickler=_Pickler, __name__="cloudpickle")
    torch.save(value, file, pickle_module=pickler, pickle_protocol=pickle.HIGHEST_PROTOCOL)
    return file.getvalue()


def loaded(data: bytes) -> Any:
    return torch.load(io.BytesIO(data), weights_only=False)
