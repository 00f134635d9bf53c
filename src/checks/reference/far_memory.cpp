#include "checks/reference/far_memory.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>

#include "base/text.h"
#include "exec/guarded_memory.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "intercept/registration.h"
#include "subject/forwarding.h"
#include "subject/operators.h"
#include "subject/slots.h"
#include "subject/vast_memory.h"

namespace cct {
namespace {

constexpr int64_t kFarOffset = int64_t{1} << 31;
constexpr int64_t kMostFarRows = 4096;  // Each takes a page.
constexpr int64_t kAlignedElements = 64;
constexpr size_t kMostBytesBesideFarOnes = size_t{1} << 30;

bool is_plain_on_cpu(const at::Tensor& tensor) {
  return is_dense(tensor) && tensor.is_cpu() && !at::isTensorSubclassLike(tensor) &&
         !tensor.is_conj() && !tensor.is_neg() && tensor.dim() > 0 && tensor.numel() > 0;
}

// An offset that wraps around lands in the margin, and reads zeros.
at::Tensor vast_tensor(const at::Tensor& like, at::IntArrayRef sizes, at::IntArrayRef strides) {
  const size_t item = like.element_size();
  const size_t bytes = at::detail::computeStorageNbytes(sizes, strides, item);
  return elements_of(vast_storage(bytes, kFarOffset * item), like.scalar_type())
      .as_strided(sizes, strides)
      .tensor_data();
}

// The elements of a vector are its rows.
size_t row_dims_of(const at::Tensor& tensor) { return std::max<size_t>(tensor.dim() - 1, 1); }

// The rows are evenly spaced, so that a view of them as a matrix is still one.
at::Tensor rows_far_apart(const at::Tensor& tensor) {
  const at::IntArrayRef rows = tensor.sizes().slice(0, row_dims_of(tensor));
  const int64_t count = c10::multiply_integers(rows);
  const int64_t outermost = *std::ranges::find_if(rows, [](int64_t size) { return size > 1; });
  const int64_t last_step = count - (count / outermost);
  Ints strides(tensor.dim(), 1);
  int64_t stride = ((kFarOffset / last_step / kAlignedElements) + 1) * kAlignedElements;
  for (size_t dim = rows.size(); dim-- > 0; stride *= rows[dim]) strides[dim] = stride;
  return vast_tensor(tensor, tensor.sizes(), strides).copy_(tensor);
}

at::Tensor end_of(const at::Tensor& table, int64_t rows) { return table.narrow(0, -rows, rows); }

at::Tensor as_end_of_table(const at::Tensor& tensor, int64_t rows_before) {
  Ints sizes = tensor.sizes().vec();
  sizes[0] += rows_before;
  const at::Tensor table = vast_tensor(tensor, sizes, c10::contiguous_strides(sizes));
  end_of(table, tensor.size(0)).copy_(tensor.detach());
  return table;
}

// PyTorch's own kernels are not on trial, and some would read all of a table.
class FarShield final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const c10::FunctionSchema& schema = op.schema();
    const bool is_view = schema.hasAnyAliasInfo() && !schema.is_mutable();
    if (is_users(schema.name()) || decomposes(op) || is_view) return proceed();
    const Unobserved inside;
    const std::span<c10::IValue> arguments = arguments_of(op, stack);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool is_huge = any_tensor(arguments.subspan(i, 1), [](const at::Tensor& tensor) {
        return is_vast(tensor) && tensor.nbytes() > kMostBytesBesideFarOnes;
      });
      TORCH_CHECK(!is_huge || touches_little(schema, arguments), schema.name(),
                  " would touch all of it");
      const bool is_far = any_tensor(arguments.subspan(i, 1), is_scattered);
      if (!is_far || is_written(schema.arguments()[i])) continue;
      arguments[i] =
          map_tensors({arguments[i]}, [](const at::Tensor& tensor) {
            return is_scattered(tensor) ? tensor.clone(at::MemoryFormat::Contiguous) : tensor;
          }).front();
    }
    proceed();
  }

 private:
  static bool touches_little(const c10::FunctionSchema& schema, std::span<c10::IValue> arguments) {
    // Triton's interpreter copies each storage onto itself.
    if (schema.name() == "aten::copy_")
      return arguments[0].toTensor().is_alias_of(arguments[1].toTensor());
    return matches_any(
        "*::*index,*::index_select,*::gather,*::take,*::embedding,*::*index_*_,"
        "*::_index_put_impl_,*::scatter*_,*::new_*,*::set_,*::_unsafe_view",
        schema.name());
  }
};

class FarInstance final : public ForwardingInstance {
 public:
  FarInstance(std::unique_ptr<Instance> inner, const FarPlacement& placement)
      : ForwardingInstance(std::move(inner)), placement_(placement) {}

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    at::Tensor near;
    at::Tensor far;
    size_t place = 0;
    args = map_tensors(args, [&](const at::Tensor& tensor) {
      const size_t own = place++;
      if (own == placement_.indices && placement_.moves_indices)
        return at::where(tensor < 0, tensor, tensor + placement_.rows_before);
      if (own != placement_.tensor) return tensor;
      near = tensor;
      return far = placement_.indices ? as_end_of_table(tensor, placement_.rows_before)
                                      : rows_far_apart(tensor);
    });
    Stack outputs;
    shielded([&] { outputs = inner_->call(std::move(args), state); });
    const auto part_in_use = [&](const at::Tensor& tensor) {
      const bool is_table = placement_.indices && tensor.sizes() == far.sizes();
      return is_table ? end_of(tensor, near.size(0)) : tensor;
    };
    near.tensor_data().copy_(part_in_use(far).detach());  // It may have been written.
    return map_tensors(outputs, [&](const at::Tensor& output) {
      if (!is_dense(output) || !output.is_alias_of(far)) return output;
      TORCH_CHECK(part_in_use(output).nbytes() <= kMostBytesBesideFarOnes, "it returns all of it");
      return part_in_use(output).clone(at::MemoryFormat::Contiguous);
    });
  }

  void resume(c10::ArrayRef<at::Tensor> state, const std::function<void()>& backward) override {
    shielded([&] { inner_->resume(state, backward); });
  }

 private:
  // A tensor with the strides or the sizes of a far one is refused, where it would be filled.
  static void shielded(c10::function_ref<void()> run) {
    std::optional<GuardedMemory> memory;
    if (!GuardedMemory::is_on())
      memory.emplace(GuardedMemory::Setup{.most_bytes = kMostBytesBesideFarOnes});
    FarShield shield;
    const ObserverScope scope(shield);
    run();
  }

  FarPlacement placement_;
};

class FarSubject final : public AlteredSubject {
 public:
  FarSubject(const Subject& subject, const FarPlacement& placement)
      : AlteredSubject(borrowed(subject)), placement_(placement) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return std::make_unique<FarInstance>(inner_->instantiate(device, dtype), placement_);
  }

 private:
  FarPlacement placement_;
};

}  // namespace

bool can_lie_far_apart(const at::Tensor& tensor) {
  if (!is_plain_on_cpu(tensor) || !tensor.is_non_overlapping_and_dense()) return false;
  const int64_t rows = c10::multiply_integers(tensor.sizes().slice(0, row_dims_of(tensor)));
  return rows > 1 && rows <= kMostFarRows && tensor.numel() / rows < kFarOffset / rows;
}

int64_t rows_before_far_end(const at::Tensor& table, const at::Tensor& indices) {
  if (!is_plain_on_cpu(table) || !is_plain_on_cpu(indices) || !table.is_contiguous()) return 0;
  const c10::ScalarType dtype = indices.scalar_type();
  const int64_t rows = (kFarOffset / (table.numel() / table.size(0))) + 1;
  const bool can_say_it =
      dtype == at::kLong || (dtype == at::kInt && rows + table.size(0) < kFarOffset);
  return can_say_it && indices.max().item<int64_t>() < table.size(0) ? rows : 0;
}

SubjectPtr with_far_arguments(const Subject& subject, const FarPlacement& placement) {
  return std::make_shared<FarSubject>(subject, placement);
}

}  // namespace cct
