#include "search/sketch.h"

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "search/names.h"
#include "subject/operators.h"

namespace cct::search {
namespace {

using c10::TypeKind;

constexpr size_t kHighestRank = 7;

Kind kind_of(const c10::TypePtr& type) {
  switch (type->kind()) {
    case TypeKind::TensorType:
      return Kind::Tensor;
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return Kind::Int;
    case TypeKind::FloatType:
    case TypeKind::SymFloatType:
      return Kind::Float;
    case TypeKind::NumberType:
      return Kind::Scalar;
    case TypeKind::BoolType:
    case TypeKind::SymBoolType:
      return Kind::Bool;
    case TypeKind::StringType:
      return Kind::String;
    case TypeKind::ScalarTypeType:
      return Kind::Dtype;
    case TypeKind::MemoryFormatType:
      return Kind::MemoryFormat;
    default:
      return Kind::Other;
  }
}

// Whether the type is of this kind. If so, it becomes the type within.
bool unwrap(c10::TypePtr& type, TypeKind kind) {
  if (type->kind() != kind) return false;
  type = type->containedType(0);
  return true;
}

template <class Tensor, class Terms>
std::vector<Tensor*> tensors_in(Terms& terms) {
  std::vector<Tensor*> tensors;
  for (auto& term : terms) {
    for (Tensor& tensor : term.tensors) {
      if (!tensor.is_opaque) tensors.push_back(&tensor);
    }
  }
  return tensors;
}

// What has become of the first size that was `bound`, among the other tensors.
int64_t followed(int64_t bound, size_t own, const std::vector<const TensorSketch*>& before,
                 const std::vector<TensorSketch*>& after) {
  if (after[own]->fill == Fill::Boxes) {  // They lie in the last dimensions of an image.
    const auto image = std::ranges::find_if(after, &TensorSketch::holds_numbers);
    return image == after.end() || (*image)->sizes.empty() ? bound : (*image)->sizes.back();
  }
  // Offsets of several dimensions run along their last, in the data too.
  const size_t last = before[own]->sizes.size() - 1;
  const size_t last_now = after[own]->sizes.size() - 1;
  for (size_t place = 0; after[own]->fill == Fill::Offsets && place < before.size(); ++place) {
    const Ints& old = before[place]->sizes;
    if (before[place]->holds_numbers() && last < old.size() && old[last] == bound) {
      return last_now < after[place]->sizes.size() ? after[place]->sizes[last_now] : bound;
    }
  }
  for (const bool numbers_only : {true, false}) {
    for (size_t place = 0; place < before.size(); ++place) {
      if (place == own || (numbers_only && !before[place]->holds_numbers())) continue;
      const Ints& old = before[place]->sizes;
      const Ints& now = after[place]->sizes;
      const auto dim = static_cast<size_t>(std::ranges::find(old, bound) - old.begin());
      if (dim < old.size()) return dim < now.size() ? now[dim] : bound;
    }
  }
  return bound;
}

}  // namespace

Parameter::Parameter(const c10::Argument& declared)
    : argument(declared), item_type(declared.real_type()), is_written(cct::is_written(declared)) {
  is_optional = unwrap(item_type, TypeKind::OptionalType);
  is_list = unwrap(item_type, TypeKind::ListType);
  has_optional_items = unwrap(item_type, TypeKind::OptionalType);
  kind = kind_of(item_type);
  if (kind == Kind::String && is_named(names::kPaths)) kind = Kind::Other;
}

bool Parameter::is_named(std::string_view globs) const {
  return matches_any(globs, absl::AsciiStrToLower(argument.name()));
}

int64_t TensorSketch::numel() const { return c10::multiply_integers(sizes); }

std::vector<TensorSketch*> Sketch::tensors() { return tensors_in<TensorSketch>(terms); }

std::vector<const TensorSketch*> Sketch::tensors() const {
  return tensors_in<const TensorSketch>(terms);
}

std::vector<size_t> Sketch::places_of(size_t argument) const {
  std::vector<size_t> places;
  size_t next = 0;
  for (size_t i = 0; i <= argument; ++i) {
    for (const TensorSketch& each : terms[i].tensors) {
      if (each.is_opaque) continue;
      if (i == argument) places.push_back(next);
      ++next;
    }
  }
  return places;
}

const TensorSketch* Sketch::main_tensor() const {
  const std::vector<const TensorSketch*> all = tensors();
  const auto found = std::ranges::find_if(all, &TensorSketch::holds_numbers);
  if (found != all.end()) return *found;
  return all.empty() ? nullptr : all.front();
}

bool Sketch::holds_places() const {
  return std::ranges::any_of(tensors(), &TensorSketch::holds_places);
}

int64_t Sketch::elements() const {
  int64_t total = 0;
  for (const TensorSketch* tensor : tensors()) total += tensor->numel();
  return total;
}

Sketch edited(const Sketch& sketch, const Edit& edit) {
  Sketch result = sketch;
  edit(result);
  const std::vector<const TensorSketch*> before = sketch.tensors();
  const std::vector<TensorSketch*> after = result.tensors();
  const bool has_same_tensors = before.size() == after.size();
  for (size_t place = 0; place < after.size(); ++place) {
    TensorSketch& tensor = *after[place];
    if (!tensor.has_bound()) tensor.bound = 0;
    if (tensor.holds_places() && (tensor.bound > 1 || tensor.fill != Fill::Full) &&
        has_same_tensors && tensor.bound == before[place]->bound &&
        tensor.fill == before[place]->fill) {
      tensor.bound = followed(tensor.bound, place, before, after);
    }
    if (!tensor.alias) continue;
    const TensorSketch* other = has_same_tensors ? after.at(*tensor.alias) : nullptr;
    if (other == nullptr || other->sizes != tensor.sizes || other->dtype != tensor.dtype) {
      tensor.alias.reset();
    }
  }
  return result;
}

bool is_sensible(const Sketch& sketch) {
  return is_feasible(sketch) &&
         std::ranges::all_of(sketch.tensors(), [](const TensorSketch* tensor) {
           const Ints& sizes = tensor->sizes;
           switch (tensor->is_integral() ? tensor->fill : Fill::Signed) {
             case Fill::Offsets:
               return !sizes.empty() && sizes.back() > (tensor->bound > 0 ? 1 : 0);
             case Fill::Lengths:
               return !sizes.empty() && (tensor->numel() > 0 || tensor->bound == 0);
             case Fill::Permutation:
               return sizes.size() == 1;
             case Fill::Indices:
             case Fill::Sorted:
               return tensor->numel() == 0 || tensor->bound > 0;
             default:
               return true;
           }
         });
}

bool is_feasible(const Sketch& sketch) {
  return std::ranges::all_of(sketch.tensors(), [](const TensorSketch* tensor) {
    if (tensor->given.defined() && tensor->given.sizes() == at::IntArrayRef(tensor->sizes)) {
      return true;
    }
    double room = 1;  // Of an empty tensor too, whose sum along a dimension is not empty.
    for (const int64_t size : tensor->sizes) {
      if (size < 0) return false;
      room *= static_cast<double>(std::max<int64_t>(size, 1));
    }
    return tensor->sizes.size() <= kHighestRank && room <= kMostElements;
  });
}

}  // namespace cct::search
