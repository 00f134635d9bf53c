#include "fuzz/generator.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <ranges>

#include "base/dtypes.h"
#include "fuzz/fitting.h"

namespace cct::fuzz {
namespace {

using Role = Catalog::Role;

constexpr size_t kStepsPerNode = 30;
constexpr size_t kExactStepsPerNode = 3;
constexpr int kDrawsPerStep = 5;
// Each output's gradient is one more slot to permute.
constexpr size_t kMaxOutputs = 2;

class Generator {
 public:
  Generator(const Catalog& catalog, const GeneratorOptions& options, uint64_t seed,
            const Draft::Witness& witness)
      : catalog_(&catalog),
        dice_(derive_seed(seed, "program")),
        draft_(seed, witness),
        dtypes_(&options.dtypes),
        dtype_(dice_.pick(options.dtypes)),
        size_(options.min_nodes +
              dice_.below(static_cast<int64_t>(options.max_nodes - options.min_nodes + 1))),
        fitter_(draft_, dice_, catalog.choice(), options.dtypes, draw_input_limit(options)) {}

  std::optional<Program> run() {
    for (; steps_ < size_ * kStepsPerNode && node_count() < size_; ++steps_) {
      // The operators on offer may not take the dtype at all.
      if (node_count() == 0 && steps_ % 8 == 7) dtype_ = dice_.pick(*dtypes_);
      attempt([&] { return step(); });
    }
    if (node_count() == 0) return std::nullopt;
    Program program = draft_.program();
    program.outputs = outputs();
    for (const Value value : draft_.values()) {
      program.kinds.insert(dtype_name(draft_.tensor(value).scalar_type()));
      if (draft_.tensor(value).numel() == 0) program.kinds.insert("empty");
    }
    return program;
  }

 private:
  size_t node_count() const { return draft_.program().nodes.size(); }

  size_t draw_input_limit(const GeneratorOptions& options) {
    return options.max_inputs > 1 && dice_.chance(0.5) ? options.max_inputs - 1
                                                       : options.max_inputs;
  }

  bool attempt(c10::function_ref<bool()> change) {
    const std::vector<Value> ends = ends_;
    if (draft_.attempt([&] { return change() && node_count() <= size_; })) return true;
    ends_ = ends;
    return false;
  }

  bool step() {
    const bool may_branch = ends_.size() < kMaxOutputs;
    if (may_branch && fitter_.can_add_input() && dice_.chance(ends_.empty() ? 0.5 : 0.05)) {
      const Operator* op = catalog_->draw(Role::Compute, dice_);
      return op != nullptr && extend(std::nullopt, fitter_.apply_to_sample(*op, dtype_));
    }
    const Value anchor = ends_.empty()                      ? fitter_.add_input(dtype_)
                         : may_branch && dice_.chance(0.08) ? dice_.pick(draft_.values())
                                                            : dice_.pick(ends_);
    const double roll = dice_.uniform();
    if (roll < 0.2) return write(anchor);
    return apply(roll < 0.28 ? Role::View : Role::Compute, anchor).has_value();
  }

  // Adds a node on `anchor`, and returns the result to go on from.
  std::optional<Value> apply(Role role, Value anchor) {
    for (int i = 0; i < kDrawsPerStep; ++i) {
      const Operator* op = catalog_->draw(role, dice_);
      if (op == nullptr) break;
      if (attempt([&] { return extend(anchor, fitter_.apply(*op, anchor)); })) return ends_.back();
    }
    return std::nullopt;
  }

  // Writes `base`, usually through a view or two, and usually goes on from `base` itself.
  bool write(Value base) {
    if (!draft_.evaluation().can_write_to(base) || dice_.chance(0.15)) {
      const std::optional<Value> copy = fitter_.adapt("aten::clone", base);
      if (!copy || !extend(base, {*copy})) return false;
      base = *copy;
    }
    std::optional<Value> destination = base;
    for (int views = 0; destination && dice_.chance(views == 0 ? 0.65 : 0.2); ++views) {
      destination = apply(Role::View, *destination);
    }
    if (!destination || !draft_.evaluation().can_write_to(*destination) ||
        !apply(Role::Write, *destination)) {
      return false;
    }
    if (*destination != base && std::ranges::count(ends_, base) == 0 && dice_.chance(0.8)) {
      ends_.back() = base;
    }
    return true;
  }

  // Makes a result or two of the last node ends of the program, in place of the values it used.
  bool extend(std::optional<Value> anchor, std::vector<Value> results) {
    // See Note [Exact programs]. A filter may leave no exact operator, so it gives way in the end.
    if (dice_.is_exact() && steps_ < size_ * kExactStepsPerNode) {
      std::erase_if(results,
                    [&](Value result) { return !is_on_grid(draft_.tensor(result), 0.125); });
    }
    if (results.empty()) return false;
    if (anchor) std::erase(ends_, *anchor);
    for (const Operand& operand : draft_.program().nodes.back().operands) {
      std::erase(ends_, operand.value);
    }
    do {
      ends_.push_back(dice_.pick(results));
      std::erase(results, ends_.back());
    } while (!results.empty() && ends_.size() < kMaxOutputs && dice_.chance(0.5));
    return ends_.size() <= kMaxOutputs;
  }

  // The ends and, if none of them has a gradient, the last value that does.
  std::vector<Value> outputs() const {
    const auto is_differentiable = [&](Value value) {
      return !value.is_leaf() && draft_.tensor(value).requires_grad();
    };
    std::vector<Value> outputs = ends_;
    const auto latest_first = std::views::reverse(draft_.values());
    const auto last = std::ranges::find_if(latest_first, is_differentiable);
    if (last != latest_first.end() && std::ranges::none_of(outputs, is_differentiable)) {
      outputs.push_back(*last);
    }
    return outputs;
  }

  const Catalog* catalog_;
  Dice dice_;
  Draft draft_;
  const std::vector<c10::ScalarType>* dtypes_;
  c10::ScalarType dtype_;
  size_t size_;
  Fitter fitter_;
  size_t steps_ = 0;
  std::vector<Value> ends_;  // The values that no node has used yet.
};

}  // namespace

std::optional<Program> generate(const Catalog& catalog, const GeneratorOptions& options,
                                uint64_t seed, const Draft::Witness& witness) {
  const c10::AutoGradMode grad_mode(true);

  return Generator(catalog, options, seed, witness).run();
}

}  // namespace cct::fuzz
