#include "fuzz/draft.h"

#include <algorithm>

#include "compare/closeness.h"
#include "sample/dice.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

constexpr int64_t kMaxElements = 1024;
constexpr int64_t kMaxRank = 6;
// Past this, float32 has too few digits left after the point for a periodic function.
constexpr double kMaxMagnitude = 1e3;

bool is_usable(const at::Tensor& result) {
  if (!is_dense(result) || !result.is_cpu() || result.numel() > kMaxElements ||
      result.dim() > kMaxRank) {
    return false;
  }
  const std::optional<Extent> extent = extent_of(result);
  return extent && std::max(-extent->low, extent->high) <= kMaxMagnitude;
}

template <class T>
void truncate(std::vector<T>& items, size_t size) {
  items.erase(items.begin() + static_cast<ptrdiff_t>(size), items.end());
}

}  // namespace

Draft::Draft(uint64_t seed, Witness witness) : witness_(std::move(witness)), generator_(seed) {
  program_.seed = seed;
}

size_t Draft::input_count() const {
  return std::ranges::count_if(program_.leaves, &Leaf::is_input);
}

Value Draft::add_leaf(const at::Tensor& tensor, bool is_input, bool requires_grad) {
  at::Tensor copy = copy_tensors(tensor).front();
  copy.set_requires_grad(is_input && requires_grad && is_inexact(copy));
  const Value leaf{.index = program_.leaves.size()};
  program_.leaves.push_back({std::move(copy), is_input});
  evaluation_.catch_up(program_);
  if (is_input) values_.push_back(leaf);
  return leaf;
}

std::vector<Value> Draft::add_node(Node node, const Ints& unused) {
  const size_t position = program_.nodes.size();
  if (node.writes() || node.op.hasTag(at::Tag::nondeterministic_seeded)) ++effects_;
  program_.nodes.push_back(std::move(node));
  if (witness_) witness_(program_);
  if (!run_last_node()) return {};

  std::vector<Value> results;
  for (size_t i = 0; i < evaluation_.result_count(position); ++i) {
    const Value result{position, i};
    if (std::ranges::count(unused, i) == 0 && is_usable(tensor(result))) results.push_back(result);
  }
  values_.insert(values_.end(), results.begin(), results.end());
  return results;
}

bool Draft::run_last_node() {
  const Node& node = program_.nodes.back();
  // Some operators write arguments that their schemas call read-only, such as running statistics.
  Tensors watched;
  for (const Operand& operand : c10::ArrayRef(node.operands).slice(1)) {
    const at::Tensor& given = tensor(operand.value);
    if (given.is_floating_point() && !given.requires_grad()) watched.push_back(given);
  }
  const Tensors before = copy_tensors(watched);
  try {
    evaluation_.catch_up(program_);
  } catch (const std::exception&) {
    return false;
  }
  if (!std::ranges::equal(watched, before,
                          [](auto& a, auto& b) { return !find_mismatch(a, b, Tolerance{}); })) {
    ++effects_;
    return false;
  }
  return evaluation_.can_be_widened(program_) &&
         (!node.writes() || evaluation_.kept_saved_tensors());
}

void Draft::mark_nonsmooth(const std::string& why) {
  if (program_.nonsmooth.empty()) program_.nonsmooth = why;
}

bool Draft::attempt(c10::function_ref<bool()> change) {
  const size_t leaves = program_.leaves.size();
  const size_t nodes = program_.nodes.size();
  const size_t values = values_.size();
  const bool was_smooth = program_.nonsmooth.empty();
  const int64_t effects = effects_;
  if (change()) return true;

  truncate(program_.leaves, leaves);
  truncate(program_.nodes, nodes);
  truncate(values_, values);
  if (was_smooth) program_.nonsmooth.clear();
  if (effects_ != effects) {
    evaluation_ = {};
    generator_.rewind();
  }
  evaluation_.cut_back_to(program_);
  evaluation_.catch_up(program_);
  return false;
}

}  // namespace cct::fuzz
