"""A function or a module with its arguments, as a function of their tensors alone."""

import contextlib
import copy
import inspect
from collections.abc import Sequence
from typing import Any

import torch

from cct import _torch
from cct._copies import fresh_object, fresh_subclass, give_attributes
from cct._layers import is_stock
from cct._outputs import Sight, has_fields, outputs_with_history
from cct._report import first_few
from cct._state import State
from cct._torch import is_subclass, keystr, tree_flatten_with_path, tree_leaves, tree_unflatten

_MOST_OPTIONS = 16


def _is_option(leaf: object) -> bool:
    if type(leaf) is str:
        return leaf.isascii() and leaf.isidentifier()
    return type(leaf) in (bool, float) or (type(leaf) is int and abs(leaf) < 2**63)


def _require_initialized(state: State) -> None:
    if any(map(torch.nn.parameter.is_lazy, state.tensors.values())):
        raise TypeError("a lazy module has no parameters yet: call it once first")


class Callable:
    """A tensor subclass among its arguments or parameters is no input, and goes in as it is."""

    def __init__(
        self,
        subject: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        names: list[str] | None = None,
    ) -> None:
        """`names` are for the positional arguments, in place of those in its signature."""
        owner = (
            getattr(subject, "__self__", None) if _is_named(subject, "apply", "forward") else None
        )
        if isinstance(owner, torch.nn.Module) or is_function(owner):
            subject = owner
        self.function: Any = subject.apply if is_function(subject) else subject
        self.is_compiled = _torch.is_compiled(subject)
        subject = _torch.uncompiled_module(subject)
        self.name = getattr(subject, "__name__", type(subject).__name__).strip("<>")
        has_forward = isinstance(subject, torch.nn.Module) or is_function(subject)
        self.body = subject.forward if has_forward else subject
        self.state = State.of(self.function)
        _require_initialized(self.state)
        self.is_pytorchs = is_stock(subject)
        self.is_specialized = isinstance(subject, torch.fx.GraphModule)
        self.sample = ""
        self._is_side = False
        self._sight = Sight()

        paths, self._structure = tree_flatten_with_path((args, kwargs))
        self._leaves = [leaf for _, leaf in paths]
        self.names = _positional_names(subject, self.body) if names is None else names
        tensors = {
            place: "".join(_slot_name(path, self.names))
            for place, (path, leaf) in enumerate(paths)
            if isinstance(leaf, torch.Tensor)
        }
        self._subclasses = {i: name for i, name in tensors.items() if is_subclass(self._leaves[i])}
        self._objects = [place for place, leaf in enumerate(self._leaves) if has_fields(leaf)]
        self._places = [place for place in tensors if place not in self._subclasses]
        self.inputs = {tensors[place]: self._leaves[place] for place in self._places}
        self._options = [place for place, leaf in enumerate(self._leaves) if _is_option(leaf)]
        del self._options[_MOST_OPTIONS:]
        self.options = {
            "".join(_slot_name(paths[place][0], self.names)): self._leaves[place]
            for place in self._options
        }
        """The flags, numbers and words among its arguments, which a search may change."""

    def keep_options(self) -> None:
        """From now on they stay as they were given."""
        self._options, self.options = [], {}

    @property
    def case_name(self) -> str:
        return f"{self.name}/{self.sample}".removesuffix("/")

    @property
    def subclass_with_history(self) -> str:
        """Empty too if only cct has asked for a gradient."""
        given = (*self._leaves, *self.state.tensors.values(), *self.state.subclasses.values())
        is_asked = any(isinstance(x, torch.Tensor) and x.requires_grad for x in given)
        return self._sight.hides_history if is_asked else ""

    @property
    def unseen(self) -> list[str]:
        parts = [f"cct cannot see into the {name} that it returns" for name in self._sight.opaque]
        subclasses = [*self._subclasses.values(), *self.state.subclasses]
        if subclasses and not self._is_side:
            parts.append(
                "tensor subclasses go in as they are, and their own gradients are not checked: "
                + first_few(subclasses)
            )
        hooked = [name for name, x in self.state.tensors.items() if _torch.gradient_hooks(x)]
        if hooked and not self._is_side:
            parts.append(f"the hooks on these gradients are not run: {first_few(hooked)}")
        return sorted(parts)

    def side(self, compiler: Any = None, like: State | None = None) -> "Callable":
        """For a comparison, which also sees all that it captures, assigns and returns."""
        side = copy.copy(self)
        side._is_side = True
        side.state = State.of(self.function, captures=True, like=like)
        _require_initialized(side.state)
        if compiler is not None:
            side.function = compiler(self.function)
        return side

    def arguments(self, inputs: list[Any]) -> Any:
        """`inputs` has its tensors and then its options, or else every one of its arguments."""
        leaves = tree_leaves(inputs)
        if len(leaves) == len(self._places) + len(self._options):
            given = dict(zip(self._places + self._options, leaves, strict=True))
            given |= {place: fresh_subclass(self._leaves[place]) for place in self._subclasses}
            given |= {place: fresh_object(self._leaves[place]) for place in self._objects}
            leaves = [given.get(place, leaf) for place, leaf in enumerate(self._leaves)]
        elif len(leaves) != len(self._leaves):
            raise TypeError(f"{self.name} takes {len(self._places)} tensors, not {len(leaves)}")
        for place, (name, original) in zip(self._places, self.inputs.items(), strict=True):
            if isinstance(leaves[place], torch.Tensor):
                give_attributes(leaves[place], original, name)
        return tree_unflatten(leaves, self._structure)

    def __call__(self, inputs: list[Any], state: list[Any]) -> list[Any]:
        args, kwargs = self.arguments(inputs)
        given = dict(zip(self.state.tensors, state, strict=True))
        for name, stand_in in given.items():
            give_attributes(stand_in, self.state.tensors[name], name)
        before, held_before = self._held_by(args, kwargs), self._held_by_objects(args, kwargs)
        stored = {}
        if self._is_side:
            returned = self._call_side(args, kwargs, given)
            outputs = [self._sight.compared_form_of(returned)]
            stored = self._subclasses_after(returned, tree_leaves((args, kwargs)), state)
        else:
            with self.state.replaced(given):
                outputs = self._sight.tensors_of(self.function(*args, **kwargs))
        after = self._held_by(args, kwargs)
        stored |= {name: x for name, x in after.items() if x is not before.get(name)}
        held_after = self._held_by_objects(args, kwargs)
        # A side may also have written one in place, as in a cache of a fixed size.
        stored |= {
            name: x
            for name, x in held_after.items()
            if (self._is_side and not x.requires_grad) or x is not held_before.get(name)
        }
        return [*outputs, stored] if stored else outputs

    def _subclasses_after(self, returned: Any, leaves: list[Any], state: list[Any]) -> Any:
        """The subclasses among the arguments, and the gradients that pass through any."""
        found = {name: leaves[place] for place, name in self._subclasses.items()}
        variables = found | self.state.subclasses
        outputs = outputs_with_history(returned)
        if any(map(is_subclass, outputs)):  # No backward can start from its inner tensors.
            variables |= dict(zip(self.inputs, (leaves[i] for i in self._places), strict=False))
            variables |= dict(zip(self.state.tensors, state, strict=True))
        variables = {name: x for name, x in variables.items() if x.requires_grad}
        found = {f"after({name})": x for name, x in found.items()}
        if variables and outputs:
            seeds = [y.detach().cos() for y in outputs]
            with self.resumed(state):
                gradients = torch.autograd.grad(
                    outputs, list(variables.values()), seeds, retain_graph=True, allow_unused=True
                )
            found |= {f"after({n}).grad": g for n, g in zip(variables, gradients, strict=True)}
        return {
            name + keystr(path): leaf.detach()
            for name, value in found.items()
            for path, leaf in tree_flatten_with_path(self._sight.parts_of(value))[0]
            if isinstance(leaf, torch.Tensor)
        }

    def _held_by(self, args: Any, kwargs: Any) -> dict[str, Any]:
        """The tensors in lists and dicts, where a call may put others, as in a cache."""
        if not any(isinstance(x, list | tuple | dict) for x in (*args, *kwargs.values())):
            return {}
        return {
            "after({}){}".format(*_slot_name(path, self.names)): leaf
            for path, leaf in tree_flatten_with_path((args, kwargs))[0]
            if isinstance(leaf, torch.Tensor) and not is_subclass(leaf)
        }

    def _held_by_objects(self, args: Any, kwargs: Any) -> dict[str, Any]:
        if not self._objects:
            return {}
        return {
            "after({}){}".format(*_slot_name(path, self.names)) + keystr(within): part
            for path, leaf in tree_flatten_with_path((args, kwargs))[0]
            if has_fields(leaf)
            for within, part in tree_flatten_with_path(Sight().parts_of(leaf))[0]
            if isinstance(part, torch.Tensor)
        }

    def resumed(self, state: list[Any]) -> contextlib.ExitStack:
        """Until the result is closed, a backward that runs the forward again finds `state`."""
        given = dict(zip(self.state.tensors, state, strict=True))
        scope = contextlib.ExitStack()
        scope.enter_context(self.state.swapped(given | self._copies_of_buffers(given)))
        return scope

    def _copies_of_buffers(self, given: dict[str, Any]) -> dict[str, Any]:
        """A buffer's last value goes into the given tensor, so autograd must not save that."""
        names = self.state.buffers if self._is_side else ()
        return {name: given[name].clone() for name in names if not given[name].requires_grad}

    def _call_side(self, args: Any, kwargs: Any, given: dict[str, Any]) -> Any:
        for name, tensor in given.items():
            # Dynamo takes a parameter's sizes to be fixed, and Inductor its memory.
            if isinstance(self.state.tensors[name], torch.nn.Parameter) and tensor.is_leaf:
                _torch.make_parameter(tensor)
            if tensor.requires_grad and not _torch.gradient_hooks(tensor):
                for hook in _torch.gradient_hooks(self.state.tensors[name]):
                    tensor.register_hook(hook)
        buffers = self._copies_of_buffers(given)
        used = given | buffers
        with self.state.replaced(used):
            output = self.function(*args, **kwargs)
        for name in buffers:
            if used[name] is not None:
                given[name].data = used[name].detach()
        return output


def _is_named(subject: object, *names: str) -> bool:
    return getattr(subject, "__name__", None) in names


def is_function(subject: object) -> bool:
    return isinstance(subject, type) and issubclass(subject, torch.autograd.Function)


def takes_context(function: Any) -> bool:
    """Whether that is the first argument of an autograd Function's `forward`."""
    return function.setup_context is torch.autograd.Function.setup_context


def _positional_names(subject: Any, body: Any) -> list[str]:
    try:
        parameters = inspect.signature(body).parameters.values()
    except (ValueError, TypeError):  # Many of PyTorch's own have no signature.
        return []
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    return names[1:] if is_function(subject) and takes_context(subject) else names


def _slot_name(path: Sequence[Any], names: list[str]) -> tuple[str, str]:
    """The argument, and the way to a tensor within it."""
    group, argument, *within = path
    if group.idx == 1:
        return argument.key, keystr(within)
    name = names[argument.idx] if argument.idx < len(names) else f"arg{argument.idx}"
    return name, keystr(within)
