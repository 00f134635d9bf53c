#pragma once

#include <array>
#include <string_view>

namespace cct {

// How to fix a finding. A `$`, of which a text has at most one, stands for a name.
struct Advice {
  std::string_view key;  // The rule, and after a slash what more the evidence shows.
  std::string_view cpp;
  std::string_view python{};  // Empty if the same words do.
};

inline constexpr auto kAdvice = std::to_array<Advice>({
    // Compliance.
    {"inplace_into_plain/functional",
     "use $, or guard this path with at::areAnyTensorSubclassLike.",
     "use $, which is out of place, or keep this path to tensors whose type is torch.Tensor or "
     "Parameter, outside torch.func and torch.compile."},
    {"inplace_into_plain/destination",
     "make the destination from its sources (x.new_zeros, not at::zeros), or build the result out "
     "of place, as with slice_scatter, or guard this path with at::areAnyTensorSubclassLike.",
     "make the destination from its sources (x.new_zeros, not torch.zeros), or build the result "
     "out of place, as with torch.where or torch.cat, or keep this path to tensors whose type is "
     "torch.Tensor or Parameter, outside torch.func and torch.compile."},
    {"inplace_into_plain/tangent",
     "this write updates the tangent of an in-place call, which is plain although its primal may "
     "not be. Make that call out of place, or guard this path with at::areAnyTensorSubclassLike.",
     "this write updates the tangent of an in-place call, which is plain although its primal may "
     "not be. Make that call out of place."},
    {"out_into_plain/functional",
     "call $ with no out=, or guard this path with at::areAnyTensorSubclassLike.",
     "call $ with no out=, or keep this path to tensors whose type is torch.Tensor or Parameter, "
     "outside torch.func and torch.compile."},
    {"item",
     "keep the value as a 0-dim tensor, and use at::where in place of a branch. To check an "
     "argument, use at::is_scalar_tensor_true.",
     ".item(), bool() and float() read a value that a subclass may not have. Keep it as a tensor, "
     "and use torch.where in place of a branch. Or move this code into a torch.library.custom_op."},
    {"data_ptr",
     "compute this with operators, or move the loop into a backend kernel of an operator of its "
     "own and call that through the dispatcher.",
     ".numpy(), .tolist(), .data_ptr() and raw kernels need memory that a subclass may not have. "
     "Compute with operators, or move this code into a torch.library.custom_op."},
    {"data_ptr/function",
     "this Function's forward calls a raw kernel directly. Register the kernel as an operator on "
     "its backend's key, and call it through the dispatcher under "
     "at::AutoDispatchBelowADInplaceOrView.",
     "this Function's forward calls a raw kernel directly. Make the kernel a "
     "torch.library.custom_op, and call that."},
    {"data_ptr/factory",
     "a factory's result may be a subclass too, and at::tensor({...}) writes through its pointer. "
     "Use at::full, at::arange or at::scalar_tensor.",
     "a tensor that is made here may be a fake one too, with no memory. Compute with operators, or "
     "move this code into a torch.library.custom_op."},
    {"resize",
     "make the tensor with its final sizes (x.new_empty), or call the functional operator and use "
     "its result."},
    {"set_storage", "use the source tensor itself, a view of it, or copy_."},
    {"metadata",
     "change metadata with an operator, such as view, as_strided or conj, and not through the "
     "TensorImpl.",
     "change metadata with an operator, such as view, as_strided or conj."},
    {"value_mismatch",
     "make the path for subclasses compute what the plain path does. Look for a branch on "
     "at::isTensorSubclassLike near the call where the two runs first differ.",
     "make the path for subclasses compute what the plain path does. Look for a branch on the "
     "tensor's type near the call where the two runs first differ."},
    {"throws_when_wrapped",
     "the code assumes a plain tensor. Look at the path for subclasses, and for a check of the "
     "tensor's type or dispatch keys.",
     "the code assumes a plain tensor. Look for a check of the tensor's type, and for a call that "
     "takes nothing else."},
    {"plain_factory",
     "make that tensor from an input, with x.new_zeros, x.new_full or at::ones_like.",
     "make that tensor from an input, with x.new_zeros, x.new_full or torch.ones_like."},
    {"value_escape",
     "choose with at::where, or state the condition with at::_assert_async, so that no value "
     "leaves the tensor.",
     "choose with torch.where, so that no value leaves the tensor."},
    {"plain_output", "compute it from the inputs with operators alone."},

    // Derivatives that are missing, or that throw.
    {"no_autograd_kernel",
     "register a torch::autograd::Function for it on the Autograd key. A kernel that is made of "
     "differentiable operators belongs on CompositeImplicitAutograd instead. If it has no "
     "derivative, register torch::autograd::autogradNotImplementedFallback().",
     "give it a formula with torch.library.register_autograd. A kernel that is made of "
     "differentiable operators belongs on CompositeImplicitAutograd instead."},
    {"error/no_backward",
     "give the Function a static method named backward. If it is to have no derivative, let that "
     "do nothing but raise \"backward is not supported\"."},
    {"error/writes_leaf",
     "it writes an argument that its schema does not mark. Declare that as Tensor(a!), or write a "
     "copy.",
     "it writes a tensor that requires grad. Write a copy. If that is an argument of the forward, "
     "you can declare the write instead: with "
     "ctx.mark_dirty in a Function, and with mutates_args in a custom_op."},
    {"error/overwrote_saved",
     "an in-place call overwrites a tensor that this node saved. Make that call out of place."},
    {"error/derivative",
     "the forward call takes these arguments, so its derivative must too, or else the forward must "
     "refuse them. If there is no such "
     "derivative, declare that with torch::autograd::autogradNotImplementedFallback() on the "
     "Autograd key of the operator that has none.",
     "the forward call takes these arguments, so its derivative must too, or else the forward must "
     "refuse them. If there is no such "
     "derivative, declare that with @once_differentiable, or by giving a custom_op no formula."},

    // gradcheck.
    {"gradient_mismatch", "derive the formula for $ again."},
    {"gradient_mismatch/not_finite",
     "look for 0 / 0, or 0 times an infinity, in the formula. The branch that at::where leaves out "
     "can still put a NaN in the gradient.",
     "look for 0 / 0, or 0 times an infinity, in the formula. The branch that torch.where leaves "
     "out can still put a NaN in the gradient."},
    {"gradient_mismatch/tie",
     "at a tie, give the gradient to one of the elements, or divide it among them."},
    {"gradient_mismatch/not_linear",
     "the formula is not linear in its grad_output. Multiply every term by it, once."},
    {"gradient_mismatch/second_order",
     "the backward drops its own derivative by $. Compute it with differentiable operators and no "
     "detach, or declare that it has none by passing its results through a DelayedError node.",
     "the backward drops its own derivative by $. Compute it with differentiable operators and no "
     "detach, or declare that it has none with @once_differentiable."},
    {"gradient_mismatch/zero",
     "no gradient reaches $ there. Look for a missing term, a detach, a computation without grad, "
     "or a write that replaces an earlier one. If it should have no gradient, raise an error when "
     "it requires grad."},
    {"gradient_mismatch/factor", "the formula gives $ times the derivative. Check its constants."},
    {"gradient_mismatch/sign", "the sign is wrong."},
    {"gradient_mismatch/conjugate",
     "the sign is wrong. A complex formula multiplies by the conjugate of the derivative."},
    {"gradient_mismatch/unwritten",
     "write every element of the gradient, or make it with zeros and not with empty."},
    {"gradient_mismatch/detached",
     "take out the detach or the no_grad on the way to it, or use operators in place of raw data. "
     "A Function may mark it non-differentiable."},
    {"gradient_mismatch/unmarked_write",
     "it writes $, and autograd does not know. Write a copy. Or, in a Function, give the tensor to "
     "ctx->mark_dirty and return it.",
     "it writes $, and autograd does not know. Write a copy. Or, in a Function, give the tensor to "
     "ctx.mark_dirty and return it."},
    {"precision_mismatch",
     "look for what overflows or accumulates in $, and for a path that only that dtype takes. "
     "Rounding does not explain this much."},
    {"tangent_mismatch", "the backward is right, so derive the term of $'s tangent again."},
    {"tangent_mismatch/complex",
     "the backward is right, so derive the term of $'s tangent again. It has no conjugate, where "
     "the backward has one."},
    {"tangent_mismatch/zero",
     "the backward is right, and forward AD drops the tangent of $. Look for a missing term, or a "
     "detach."},
    {"undefined_gradient",
     "an output that the loss does not use has an undefined gradient. Test each with defined(), or "
     "leave set_materialize_grads on.",
     "an output that the loss does not use has None for its gradient. Test each for None, or leave "
     "set_materialize_grads on."},
    {"gradient_subset",
     "compute each gradient whether or not the others are wanted. Check the index given to "
     "needs_input_grad, and save whatever any one of them needs.",
     "compute each gradient whether or not the others are wanted. Check the index given to "
     "needs_input_grad, and save whatever any one of them needs. If you call checkpoint, pass "
     "use_reentrant=False."},
    {"gradient_subset/tangent",
     "treat a tangent that is undefined, or an efficient zero tensor, as zeros.",
     "treat a tangent that is None as zeros, and do not write to a tangent."},
    {"gradient_dtype",
     "make the gradient with its input's options(), and not with the default dtype.",
     "make the gradient with its input's dtype, and not with the default one."},
    {"second_backward",
     "leave what the forward saved as it is: do not write to a saved tensor, or remove anything "
     "from the context."},

    // schema.
    {"undeclared_write",
     "write to a copy. Note that contiguous() and to() may return the tensor itself. If the write "
     "is intended, declare $ as Tensor(a!).",
     "write to a copy. Note that contiguous() and to() may return the tensor itself. If the write "
     "is intended, name $ in mutates_args, or as Tensor(a!) in the schema."},
    {"undeclared_alias/input",
     "return a clone. Note that contiguous(), to() and reshape() may return their input. If it "
     "always is a view, declare both it and $ as Tensor(a)."},
    {"undeclared_alias/output", "give each output its own memory, with clone()."},
    {"missing_alias/written", "write the result into $ and return that, or return nothing."},
    {"missing_alias/view",
     "return a view for every input, or take the annotation off and always return a copy."},
    {"view_replay/unknown",
     "make the view with view operators in a CompositeImplicitAutograd kernel, or register an "
     "ADInplaceOrView kernel that calls torch::autograd::as_view.",
     "make the view with view operators in a CompositeImplicitAutograd kernel, or return a copy "
     "with no annotation."},
    {"view_replay/values",
     "a view may depend on its base's sizes and strides alone. Return a copy, with no annotation."},
    {"false_tag/pointwise",
     "take the tag off. torch.compile and DTensor move and split pointwise operators as they "
     "please."},
    {"false_tag/inplace_view",
     "take the tag off. It promises that only sizes, strides or the offset change."},
    {"false_tag/random",
     "pass {at::Tag::nondeterministic_seeded} to def. Without it torch.compile may merge two "
     "calls, or compute one again for the backward.",
     "pass tags=torch.Tag.nondeterministic_seeded. Without it torch.compile may merge two calls, "
     "or compute one again for the backward."},
    {"backward_overwrites",
     "compute it out of place, or write a clone. Other nodes get the same grad_output, and the "
     "caller or a second backward reads the same saved tensors."},
    {"unwritten_memory",
     "write every element on every path, or make the tensor with zeros and not with empty."},

    // meta.
    {"meta_missing",
     "register a kernel on the Meta key that makes the outputs with at::empty_symint. If their "
     "sizes depend on values, tag the operator dynamic_output_shape. If its fake kernel is in "
     "Python, name the module with set_python_module.",
     "give it a fake kernel with torch.library.register_fake. For a size that depends on values, "
     "call torch.library.get_ctx().new_dynamic_size() there."},
    {"meta_mismatch", "have both kernels make their outputs with one shared function."},
    {"meta_mismatch/sizes",
     "compute the sizes in one function that both kernels share. If they depend on values, tag the "
     "operator dynamic_output_shape.",
     "compute the sizes in one function that both kernels share. If they depend on values, call "
     "torch.library.get_ctx().new_dynamic_size()."},
    {"meta_mismatch/contiguous",
     "the real output is contiguous, so make the Meta one with at::empty_symint. empty_like keeps "
     "its input's strides.",
     "the real output is contiguous, so make the fake one with new_empty. empty_like keeps its "
     "input's strides."},
    {"meta_mismatch/strides",
     "give the Meta output the real one's strides, with empty_like or empty_strided_symint, or "
     "make both contiguous.",
     "give the fake output the real one's strides, with empty_like or new_empty_strided, or make "
     "both contiguous."},
    {"meta_mismatch/count", "return as many tensors from both kernels."},
    {"meta_mismatch/view", "return a view from both kernels or from neither."},
    {"meta_mismatch/device", "make it with an input's options().",
     "make it with an input's new_empty."},
    {"meta_throws",
     "accept on Meta tensors whatever the real kernel accepts. Do not ask for is_cpu().",
     "accept on Meta tensors whatever the real kernel accepts."},
    {"meta_throws/values",
     "a kernel that reads values belongs on its backend's key, beside a Meta kernel that reads "
     "none. If the outputs' sizes depend on them, tag it dynamic_output_shape."},
    {"meta_throws/fake", "accept on fake tensors whatever the real kernel accepts."},
    {"meta_throws/fake_values",
     "a fake kernel has no values to read. For a size that depends on them, call "
     "torch.library.get_ctx().new_dynamic_size()."},
    {"meta_throws/widened",
     "the real kernel takes $. Accept it on fake tensors too, or refuse it in both kernels."},
    {"meta_pins_size",
     "use sym_size, sym_sizes, sym_numel and the _symint forms of operators, and take c10::SymInt "
     "where the schema has SymInt.",
     "compute with the sizes as they are. int(), len(), range() and math's functions pin one, and "
     "x.shape[0] and torch.sym_* do not."},

    // layout.
    {"layout_mismatch/input",
     "call contiguous() on it before reading its memory, in the backward too, or follow its "
     "strides. Or refuse it in the forward with TORCH_CHECK.",
     "call contiguous() on it before anything reads its memory or calls view, in the backward too. "
     "Or refuse it in the forward with an exception."},
    {"layout_mismatch/gradient",
     "call contiguous() on it before anything reads its memory or calls view. A backward gets any "
     "layout: y.sum().backward() sends an expanded one."},
    {"layout_mismatch/offset",
     "add its storage_offset(), as data_ptr() does and storage() and as_strided do not."},
    {"layout_mismatch/idle_stride",
     "the stride of a dimension of size 1 may be anything, even after contiguous(). Take lengths "
     "from the sizes, and not from the strides."},
    {"offset_overflow",
     "compute offsets in 64 bits: cast the row or the index to int64_t before multiplying it by a "
     "stride.",
     "compute offsets in 64 bits: cast the row or the index before multiplying it by a stride, as "
     "with tl.program_id(0).to(tl.int64) or indices.long()."},
    {"layout_mismatch/lazy_bit",
     "call resolve_conj() and resolve_neg() before reading its memory, or take out the fallthrough "
     "that the operator has on the Conjugate or Negative key.",
     "call resolve_conj() and resolve_neg() on it before reading its memory."},
    {"form_mismatch/out", "write every element of out=, and read none: it may hold anything."},
    {"form_mismatch/inplace",
     "read each element of the destination before writing it, or compute the functional result and "
     "copy_ it."},

    // reference.
    {"out_of_bounds",
     "keep the kernel within its tensors, by a test of each index against the size, or have it "
     "refuse these arguments.",
     "keep the kernel within its tensors, by a mask on each load and store, or have it refuse "
     "these arguments."},
    {"swallowed_nan",
     "pass the NaN on, so that a run which has diverged shows it. A comparison with NaN is false, "
     "so test for the case that is replaced: x < 0 ? 0 : x.",
     "pass the NaN on, so that a run which has diverged shows it. A comparison with NaN is false, "
     "so test for the case that is replaced: where(x < 0, 0, x). tl.maximum takes propagate_nan."},
    {"reference/overwrites", "write into a new tensor, and leave the arguments as they are."},
    {"reference/derived",
     "the reference takes these inputs, so agree with it on them, or refuse them with a clear "
     "error."},

    // vmap.
    {"vmap_mismatch",
     "a batched tensor has no storage, and its strides are not its entries'. Compute with "
     "operators alone, and fix the batching rule of any that goes wrong by itself."},
    {"vmap_mismatch/rule",
     "a batching rule must treat each entry alone, for any mix of batched and unbatched arguments. "
     "Note that the batch adds a dim, which shifts the others."},
    {"vmap_mismatch/dim",
     "it works with the batch at dim 0. Move it there with movedim, compute on the moved tensor, "
     "and return the dim at which the result has it."},

    // modes.
    {"autocast_throws/forward",
     "under autocast a matrix product has a lower precision than its inputs. Cast to the dtype of "
     "the tensor that "
     "you write into, or exclude the Autocast keys here.",
     "under autocast a matrix product has a lower precision than its inputs. Cast to the dtype of "
     "the tensor that "
     "you write into, or keep this code out of autocast with "
     "torch.amp.custom_fwd(cast_inputs=...)."},
    {"autocast_throws/backward",
     "the backward runs outside autocast, with a low-precision gradient and float32 saved tensors. "
     "Cast them "
     "to one dtype, or exclude the Autocast keys in the forward.",
     "the backward runs outside autocast, with a low-precision gradient and float32 saved tensors. "
     "Put "
     "torch.amp.custom_fwd and custom_bwd on a Function, or call torch.library.register_autocast "
     "for an operator, or cast them to one dtype."},
    {"autocast_mismatch",
     "the calls inside it are cast too. Go by the dtype of each tensor that they return, or "
     "exclude the Autocast keys here.",
     "the calls inside it are cast too. Go by the dtype of each tensor that they return, or put "
     "them under torch.autocast(..., enabled=False)."},
    {"offload_mismatch",
     "a saved tensor may come back as a copy, in other memory. Keep its values alone, and "
     "take its pointer, its strides and all else from what the backward gets.",
     "a saved tensor may come back as a copy, in other memory. Do not count on its identity, "
     "its attributes, its pointer or its strides."},
    {"checkpoint_mismatch",
     "checkpointing runs the forward twice. Have it save the same tensors each time, and draw "
     "random numbers from PyTorch's generator alone."},
    {"checkpoint_mismatch/twice", "call get_saved_variables() once, and keep its result.",
     "read ctx.saved_tensors once, and keep the result in a variable."},
    {"unsaved_tensor",
     "pass $ to save_for_backward, which notices a write. saved_data and static variables do not.",
     "pass $ to ctx.save_for_backward, which notices a write. An attribute of ctx or of a class "
     "does not."},
    {"graph_leak",
     "something keeps a tensor of each call. An output in saved_data keeps its own node alive, so "
     "pass it to save_for_backward.",
     "something keeps a tensor of each call. An output that is an attribute of ctx keeps its own "
     "node alive, so pass it to ctx.save_for_backward. Detach what you log or cache."},
    {"inference_mismatch",
     "compute the same result whether or not a gradient is recorded. Look at what depends on "
     "GradMode or on requires_grad().",
     "compute the same result whether or not a gradient is recorded. Look at what depends on "
     "torch.is_grad_enabled(), requires_grad or ctx.needs_input_grad."},
    {"inference_mismatch/version",
     "an inference tensor has no version. Ask is_inference() first, and cache nothing by such a "
     "tensor."},
    {"spoils_training",
     "the first call caches a tensor that autograd cannot use. Make it under "
     "c10::InferenceMode(false), and cache nothing that is derived from a parameter.",
     "the first call caches a tensor that autograd cannot use. Make it under "
     "torch.inference_mode(False), and cache nothing that is derived from a parameter."},
    {"result_drifts",
     "clear whatever it keeps between calls, such as an accumulator. If a module is meant to "
     "change a tensor, make that a buffer. Draw random numbers from PyTorch's generator, which a "
     "seed and checkpointing restore."},
    {"result_overwritten",
     "return a new tensor from each call, and not a workspace that the next one uses."},
    {"shared_context",
     "keep what the backward needs in its own context, with save_for_backward. A static variable "
     "or a workspace is shared by all calls.",
     "keep what the backward needs on its own ctx, with save_for_backward. A class, a module, a "
     "global or a workspace is shared by all calls."},
    {"stale_cache",
     "something is cached, and outlives a write to what it was made from. Compute it again, or key "
     "it by that tensor and its _version(), which an is_inference() tensor lacks.",
     "something is cached, and outlives a write to what it was made from. Compute it again, or key "
     "it by that tensor and its _version, which an is_inference() tensor lacks."},
    {"thread_mismatch",
     "cover the whole range whatever the number of threads, and give each thread its own scratch "
     "memory and partial sum, as at::parallel_reduce does.",
     "cover the whole range whatever the number of threads, and give each thread its own scratch "
     "memory and partial sum."},
    {"default_dtype", "give each new tensor a dtype, as with x.options() or at::kFloat.",
     "give each new tensor a dtype, as with x.new_zeros(n) or dtype=torch.float32."},
    {"default_device", "give it a device, as with x.new_zeros(n) or device=x.device."},

    // Runs that do not end well.
    {"timeout", "end the loop that the stack shows, or raise --timeout if the sample is slow."},
    {"timeout/thread",
     "a forked worker has none of the threads of its parent. Start the thread on the first call, "
     "or check with --in-process."},
    {"crash", "rerun with --in-process under a debugger, which stops at the fault."},
    {"crash/memory", "bound the allocation, or raise --memory if the sample needs that much."},
    {"crash/device",
     "look for a kernel that reads or writes out of bounds, or that fails an assertion. On CUDA, "
     "rerun with --in-process under compute-sanitizer."},

    // A user's subclass.
    {"subclass_mismatch",
     "make that call give what it gives on the unwrapped tensors, with every argument, wherever "
     "the instance is among them. If the class rounds on purpose, set a tolerance with allclose."},
    {"subclass_throws",
     "handle that call, or say that it is not supported by throwing c10::NotImplementedError. An "
     "instance may be any of the arguments, and the others may be plain.",
     "handle that call, or say that it is not supported by raising NotImplementedError. An "
     "instance may be any of the arguments, and the others may be plain."},
    {"subclass_throws/view",
     "a view of a normal tensor must be a normal tensor, in inference mode too. Make the instance "
     "under torch.inference_mode(inner.is_inference())."},
    {"subclass_throws/unwrap", "unwrap must take whatever wrap returns, and give a plain tensor."},
    {"subclass_metadata",
     "give each instance the sizes, strides, dtype, device and layout of what it holds, and update "
     "them "
     "after a call that changes those in place. Composite operators and autograd go by them."},
    {"subclass_offset", "give each instance the storage offset of what it holds.",
     "pass storage_offset=inner.storage_offset() to _make_wrapper_subclass."},
    {"subclass_lazy_bit",
     "copy both bits to each instance, with _set_conj and _set_neg. Without them PyTorch does not "
     "resolve a conjugate or negative view before a kernel reads it."},
    {"subclass_inner_grad",
     "detach what goes into an instance, and have only the instance require grad."},
    {"subclass_view_copies",
     "apply the view to the tensors inside, and do not copy them. Or else a write through the "
     "view, as in loading a shard of a weight, is lost."},
    {"subclass_copy_shares",
     "copy the tensors inside. Or else a later write to one instance changes the other."},
    {"subclass_alias", "give a view its base's storage, and any other result one of its own.",
     "end __torch_dispatch__ with return_and_correct_aliasing(func, args, kwargs, out). Decompose "
     "a composite operator before that, since its schema says only that it may return a view."},
    {"subclass_lost_write",
     "write into the tensors that the instance holds, and do not put new ones in their place."},
    {"subclass_writes_input", "work on a copy of what that argument holds."},
    {"subclass_stale",
     "drop what the instance has cached whenever it, or a view of it, is written."},
    {"subclass_random",
     "make a random call once, with PyTorch's own generator, so that a seed gives the numbers that "
     "it gives without the class."},
    {"subclass_inference_gap",
     "in inference mode a composite operator arrives whole. Handle it, or call its decomposition.",
     "in inference mode a composite operator arrives whole. Handle it, or return "
     "func.decompose(*args, **kwargs) unless that is NotImplemented."},
    {"subclass_round_trip/deepcopy",
     "have aten.clone return an instance, and keep only what can be copied in its attributes."},
    {"subclass_round_trip/save", "keep all of its state in attributes that can be pickled."},
    {"subclass_round_trip/parameter", "have aten.detach return an instance of the same class."},
    {"subclass_round_trip/compile_mixed",
     "while torch.compile traces, a plain tensor is a FakeTensor or a FunctionalTensor, and is "
     "among the types. Treat those as plain, and do not return NotImplemented for them."},
    {"subclass_round_trip",
     "have __tensor_flatten__ name every tensor that it holds, with all its other state in the "
     "context. __tensor_unflatten__ must build it from just those, with the sizes and strides "
     "given."},
    {"subclass_other_class",
     "start __torch_dispatch__ by returning NotImplemented if types has a class that it does not "
     "know, other than FakeTensor and FunctionalTensor. PyTorch then asks that class."},

    // Compilers and devices.
    {"compiled/dynamo",
     "keep that code from Dynamo with torch.compiler.disable. If it calls a custom operator, first "
     "run the check meta on that."},
    {"compiled/operator",
     "run cct.check on $. A compiler goes by its schema, its fake kernel and its "
     "formula."},
    {"compiled/node", "look at how $, or keep that call from it with torch.compiler.disable."},
    {"device/cpu",
     "look at the CPU first. It agrees with $ when the inputs are contiguous, so its result "
     "depends on their strides."},
    {"device/between_calls",
     "no single call differs from the CPU's. Look at what $ does between calls (copies, views, "
     "deferred work), and at how each side handles strides."},
    {"device/call", "correct $."},
});

}  // namespace cct
