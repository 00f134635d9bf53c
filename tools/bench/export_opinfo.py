"""Writes the installed PyTorch's OpInfo samples as a case file.

A sample is written as a call of the ATen operator that has its entry's name. It is kept only if
that call, read back from the line, returns what the entry's Python function does.
"""

import argparse
import collections
import fnmatch
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import calls
import torch_testing


class LeftOutError(Exception):
    """Says why a sample cannot be a case."""


def tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def fits(call: calls.Call) -> bool:
    schema = call.op._schema
    if not torch._C._dispatch_has_kernel(call.op.name()):  # One of TorchScript's own.
        return False
    try:
        if not torch._C._check_schema_allow_fake_script_object(schema, *call.args, **call.kwargs):
            return False
    except RuntimeError:
        return False
    # Python would read a tensor as a number where the schema wants one. A case file does not.
    types = {argument.name: str(argument.type) for argument in schema.arguments}
    given = dict(zip(types, call.args, strict=False)) | call.kwargs
    return all("Tensor" in types[name] for name, value in given.items() if tensors_in(value))


def aten_call(entry: Any, sample: Any) -> calls.Call:
    args = [sample.input, *sample.args]
    names = [entry.aten_name, entry.name.replace(".", "_"), entry.name.rpartition(".")[2]]
    packets = [getattr(torch.ops.aten, n) for n in names if n and hasattr(torch.ops.aten, n)]
    if not packets:
        raise LeftOutError("no ATen operator has the entry's name")
    for packet in packets:
        for overload in packet.overloads():
            if fits(call := calls.Call(getattr(packet, overload), args, sample.kwargs)):
                return call
    raise LeftOutError("no overload takes the sample's arguments")


def to_line(name: str, entry: Any, sample: Any, max_elements: int) -> str:
    call = aten_call(entry, sample)
    if sum(tensor.numel() for tensor in tensors_in((call.args, call.kwargs))) > max_elements:
        raise LeftOutError("more elements than --max-elements")
    try:
        line = json.dumps(calls.encode(name, call), separators=(",", ":"), allow_nan=False)
    except calls.NotRepresentableError as error:
        raise LeftOutError(f"a case file cannot hold {error}") from error
    try:
        replayed = calls.decode(json.loads(line), gradients=True)
        actual = tree_leaves(replayed.run())
        with torch.no_grad():
            expected = tree_leaves(entry.op(*call.args, **call.kwargs))
        # An entry seeds the generator in its own way, so random values cannot be compared.
        if torch.Tag.nondeterministic_seeded not in call.op.tags:
            torch.testing.assert_close(actual, expected, equal_nan=True)
    except Exception as error:
        raise LeftOutError("the ATen call does not return what the entry's does") from error
    return line


def lines(options: argparse.Namespace, left_out: collections.Counter[str]) -> Iterator[str]:
    dtype = getattr(torch, options.dtype)
    for entry in torch_testing.load("common_methods_invocations").op_db:
        if not any(fnmatch.fnmatchcase(entry.name, pattern) for pattern in options.patterns):
            continue
        if dtype not in entry.supported_dtypes("cpu"):
            continue
        gradients = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
        samples = entry.sample_inputs("cpu", dtype, requires_grad=gradients)
        for index, sample in enumerate(itertools.islice(samples, options.max_samples)):
            try:
                yield to_line(f"{entry.full_name}/{index}", entry, sample, options.max_elements)
            except LeftOutError as reason:
                left_out[str(reason)] += 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/export-opinfo", description=__doc__)
    parser.add_argument("output", type=Path, help="the case file to write")
    parser.add_argument("patterns", nargs="*", default=["*"], help="entries' names, or globs")
    parser.add_argument("--dtype", default="float32", help="(default: %(default)s)")
    parser.add_argument("--max-samples", type=int, help="for each entry (default: all)")
    parser.add_argument(
        "--max-elements", type=int, default=100_000, help="in one sample (default: %(default)s)"
    )
    options = parser.parse_args()
    if not isinstance(getattr(torch, options.dtype, None), torch.dtype):
        parser.error(f"{options.dtype} is not a dtype")
    if not options.output.parent.is_dir():
        parser.error(f"there is no folder {options.output.parent}")
    return options


def main() -> int:
    options = parse_arguments()
    left_out: collections.Counter[str] = collections.Counter()
    cases = list(lines(options, left_out))
    for reason, count in left_out.most_common():
        print(f"left out {count}: {reason}", file=sys.stderr)
    if not cases:
        print(f"no sample to export for {' '.join(options.patterns)}", file=sys.stderr)
        return 2
    options.output.write_text("".join(f"{line}\n" for line in cases))
    print(f"wrote {len(cases)} cases from PyTorch {torch.__version__} to {options.output}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
