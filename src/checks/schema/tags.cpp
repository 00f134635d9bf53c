// The tags that cct and torch.compile act on.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <absl/strings/str_cat.h>

#include "checks/experiment/forensics.h"
#include "checks/experiment/reference.h"
#include "checks/schema/promises.h"
#include "intercept/registration.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct::schema {
namespace {

Finding false_tag(const std::string& op, const char* tag, std::string_view what, std::string fix) {
  return {.rule = kFalseTag,
          .message = absl::StrCat(op, " ", what, "."),
          .at = tag,
          .phase = "forward",
          .fix = std::move(fix)};
}

// Takes elements from the back, some twice and some not at all.
at::Tensor shuffled(const at::Tensor& tensor, at::IntArrayRef sizes) {
  const at::Tensor flat = tensor.detach().expand(sizes).flatten();
  const at::Tensor places = at::arange(flat.numel(), flat.options().dtype(at::kLong));
  return flat.index_select(0, (places * 2).floor_divide(3).flip(0)).view(sizes);
}

// A pointwise operator has its inputs' broadcast sizes, and commutes with any choice of elements.
std::optional<std::string> why_not_pointwise(const Subject& subject, const Sample& sample,
                                             const Options& options) {
  Baseline plain(ExperimentKind::Operator, subject, sample, {.seed = options.seed});
  if (plain.failure() || plain.drew_random_numbers()) return std::nullopt;
  Given given = plain.given();
  if (given[0].empty() || !std::ranges::all_of(given[0], is_dense)) return std::nullopt;
  Ints sizes;
  for (const at::Tensor& input : given[0]) {
    if (!at::are_expandable(sizes, input.sizes())) return "its inputs do not broadcast";
    sizes = at::infer_size(sizes, input.sizes());
  }
  const size_t outputs = plain.execution().output_names().size();
  for (size_t i = 0; i < outputs; ++i) {
    const at::Tensor& output = plain.results(0)[i];
    if (output.defined() && output.sizes() != sizes) {
      return c10::str("an output has sizes ", output.sizes(), " where its inputs broadcast to ",
                      at::IntArrayRef(sizes));
    }
  }
  // A tensor with no dims is left so, since it takes part in type promotion as a number.
  const auto shuffle = [&](at::Tensor& tensor) {
    if (tensor.defined() && tensor.dim() > 0) tensor = shuffled(tensor, sizes);
  };
  std::ranges::for_each(given[0], shuffle);
  Tensors expected = plain.results(0);
  std::ranges::for_each(expected, shuffle);
  std::optional<Reference::Disagreement> found;
  throw_in([&] { found = Reference(plain, options, given).compare(0, expected); });
  if (!found || !found->doubt.empty()) return std::nullopt;
  return "an element of its result depends on others, or on its place";
}

}  // namespace

void judge_tags(const Subject& subject, const Sample& sample, const Options& options,
                Ledger& ledger) {
  const c10::OperatorHandle op = operator_of(subject).value();
  const std::string name = subject.name();
  if (op.hasTag(at::Tag::pointwise)) {
    if (const std::optional<std::string> why = why_not_pointwise(subject, sample, options)) {
      ledger.add(false_tag(name, "pointwise", "is tagged pointwise, but " + *why,
                           advice("false_tag/pointwise")));
    }
  }

  Execution execution(subject, sample, {.seed = options.seed, .gradients = false});
  const Tensors inputs = execution.fresh_inputs();
  const bool is_view = op.hasTag(at::Tag::inplace_view) && !inputs.empty() && is_dense(inputs[0]);
  const at::Tensor memory = is_view ? bytes_of(inputs[0].storage()) : at::Tensor();
  const at::Tensor before = is_view ? memory.clone() : at::Tensor();
  if (throw_in([&] { execution.call(inputs); })) return;
  if (is_view && has_changed(memory, before)) {
    ledger.add(
        false_tag(name, "inplace_view",
                  "is tagged inplace_view, but writes the values of " + execution.slots()[0].name,
                  advice("false_tag/inplace_view")));
  }
  if (execution.drew_random_numbers() && !op.hasTag(at::Tag::nondeterministic_seeded) &&
      !decomposes(op)) {
    ledger.add(false_tag(name, "nondeterministic_seeded",
                         "draws random numbers, and is not tagged nondeterministic_seeded",
                         advice("false_tag/random")));
  }
}

}  // namespace cct::schema
