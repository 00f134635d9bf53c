"""A finding's advice, for code that is written in Python."""

import re

_BY_RULE = {
    "item": ".item(), bool() and float() read a value that a subclass may not have. Keep it as a "
    "tensor, and use torch.where in place of a branch. Or move this code into a "
    "torch.library.custom_op.",
    "data_ptr": ".numpy(), .tolist(), .data_ptr() and raw kernels need memory that a subclass may "
    "not have. Compute with operators, or move this code into a torch.library.custom_op.",
    "undeclared_write": "name the argument in mutates_args, or as Tensor(a!) in the schema. Or "
    "write a copy.",
    "no_autograd_kernel": "give it a formula with torch.library.register_autograd. A kernel that "
    "is made of differentiable operators belongs on CompositeImplicitAutograd instead.",
    "meta_missing": "give it a fake kernel with torch.library.register_fake. For a size that "
    "depends on values, call torch.library.get_ctx().new_dynamic_size() there.",
    "meta_pins_size": "compute with the sizes as they are. int(), len(), range() and math's "
    "functions pin one, and x.shape[0] and torch.sym_* do not.",
}

_PHRASES = {
    ", or guard this path with at::areAnyTensorSubclassLike": "",
    "by passing its results through a DelayedError node": "with @once_differentiable",
    "torch::autograd::autogradNotImplementedFallback() on the Autograd key of the operator that "
    "has none": "@once_differentiable, or by giving a custom_op no formula",
    "Test each with defined()": "Test each for None",
    "an input's options()": "an input's new_empty",
    "its input's options()": "its input's dtype",
    "tag the operator dynamic_output_shape": "call torch.library.get_ctx().new_dynamic_size()",
    "{at::Tag::nondeterministic_seeded} to def": "tags=torch.Tag.nondeterministic_seeded",
    "at::empty_symint": "new_empty",
    "empty_strided_symint": "new_empty_strided",
    "at::isTensorSubclassLike": "the tensor's type",
}


def in_python(rule: str, fix: str) -> str:
    if rule in _BY_RULE:
        return _BY_RULE[rule]
    for cpp, python in _PHRASES.items():
        fix = fix.replace(cpp, python)
    return re.sub(r"\bat::", "torch.", fix)
