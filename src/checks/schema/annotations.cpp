// Writes, aliases and views.
#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <c10/core/impl/COW.h>

#include "checks/experiment/forensics.h"
#include "checks/experiment/other_strides.h"
#include "checks/schema/promises.h"
#include "compare/closeness.h"
#include "intercept/registration.h"
#include "sample/layouts.h"
#include "subject/advice.h"
#include "subject/operators.h"
#include "subject/severity.h"
#include "wrapper/operator_facts.h"

namespace cct::schema {
namespace {

// By address too, since `from_blob` gives the same memory another storage.
bool share_memory(const at::Tensor& a, const at::Tensor& b) {
  if (!is_dense(a) || !is_dense(b)) return a.defined() && a.is_same(b);
  if (a.storage().unsafeGetStorageImpl() == b.storage().unsafeGetStorageImpl()) return true;
  // Memory that is copied on the first write is shared in no way that shows.
  if (c10::impl::cow::is_cow_data_ptr(a.storage().data_ptr())) return false;
  if (a.numel() == 0 || b.numel() == 0 || a.device() != b.device() || a.is_meta()) return false;
  const auto begin = [](const at::Tensor& t) {
    return reinterpret_cast<uintptr_t>(t.storage().data());
  };
  return begin(a) < begin(b) + b.storage().nbytes() && begin(b) < begin(a) + a.storage().nbytes();
}

bool lie_alike(const at::Tensor& a, const at::Tensor& b) {
  return a.sizes() == b.sizes() && a.strides() == b.strides() &&
         a.storage_offset() == b.storage_offset();
}

// One call, with its inputs as it left them.
class Call {
 public:
  Call(const Subject& subject, const Sample& sample, const Options& options, Ledger& ledger)
      : op_(operator_of(subject).value()),
        facts_(op_),
        execution_(subject, sample, {.seed = options.seed, .gradients = false}),
        explains_(options.explain),
        ledger_(ledger),
        inputs_(execution_.fresh_inputs()) {}

  void judge() {
    if (throw_in([&] { effects_ = execution_.call(inputs_); })) return;
    for (size_t slot = 0; slot < inputs_.size(); ++slot) judge_write(slot);
    size_t output = 0;
    for (size_t i = 0; i < effects_.returned.size(); ++i) {
      for (size_t count = flatten_outputs({effects_.returned[i]}).size(); count > 0; --count) {
        if (effects_.tensors[output].defined()) judge_output(output, facts_.result_aliases[i]);
        ++output;
      }
    }
  }

 private:
  const std::vector<Slot>& slots() const { return execution_.slots(); }
  const std::string& output_name(size_t output) const { return execution_.output_names()[output]; }

  Finding finding_of(const char* rule, const std::string& at, std::string_view what,
                     std::string fix) const {
    Finding finding{.rule = rule,
                    .message = absl::StrCat(facts_.name, " ", what, "."),
                    .at = at,
                    .phase = "forward",
                    .notes = unusual_layouts_of(slots()),
                    .fix = std::move(fix)};
    finding.notes.push_back({c10::str("The schema is ", op_.schema(), ", ", op_.debug(), ".")});
    return finding;
  }

  void add(const char* rule, const std::string& at, std::string_view what, std::string fix,
           const Site& site = {}) {
    ledger_.add(located(finding_of(rule, at, what, std::move(fix)), site));
  }

  Site maker_of(size_t output) {
    if (!explains_) return {};
    return where_made(
        [&] { return execution_.call(execution_.fresh_inputs()).tensors.at(output); });
  }

  void judge_write(size_t slot) {
    const Slot& given = slots()[slot];
    for (size_t other = 0; other < inputs_.size(); ++other) {
      if (slots()[other].written && share_memory(inputs_[other], inputs_[slot])) return;
    }
    const bool has_moved = is_dense(given.tensor) && !lie_alike(inputs_[slot], given.tensor);
    if (given.written || (!has_moved && !has_changed(inputs_[slot], given.tensor))) return;
    const Tensors again = execution_.fresh_inputs();
    add(kUndeclaredWrite, given.name,
        absl::StrCat(has_moved ? "changes the sizes or strides of " : "writes ", given.name,
                     ", which its schema does not mark as written"),
        advice("undeclared_write", given.name),
        explains_ ? where_written(again[slot], [&] { execution_.call(again); }) : Site{});
  }

  void judge_output(size_t output, const std::optional<OperatorFacts::Alias>& declared) {
    // A composite is replaced by its calls before anything relies on what it returns.
    if (decomposes(op_) && !(declared && declared->is_written)) return;
    const at::Tensor& tensor = effects_.tensors[output];
    if (declared) {
      judge_declared_alias(output, *declared);
      return;
    }
    for (size_t i = 0; i < effects_.tensors.size(); ++i) {
      const bool is_input = i >= effects_.output_count;
      if ((!is_input && i >= output) || !share_memory(tensor, effects_.tensors[i])) continue;
      const std::string& other =
          is_input ? slots()[i - effects_.output_count].name : output_name(i);
      add(kUndeclaredAlias, output_name(output),
          absl::StrCat("returns ", output_name(output), " in the memory of ", other,
                       ", and its schema does not say so"),
          is_input ? advice("undeclared_alias/input", other) : advice("undeclared_alias/output"),
          is_input ? Site{} : maker_of(output));
      return;
    }
  }

  void judge_declared_alias(size_t output, const OperatorFacts::Alias& declared) {
    const at::Tensor& tensor = effects_.tensors[output];
    const std::string name = execution_.subject().argument_name(declared.argument);
    bool is_comparable = false;
    bool holds_result = false;
    for (size_t slot = 0; slot < inputs_.size(); ++slot) {
      if (slots()[slot].argument != declared.argument) continue;
      if (!is_dense(tensor) || !is_dense(inputs_[slot])) return;
      is_comparable = true;
      holds_result = holds_result || !has_changed(tensor, inputs_[slot]);
      if (!share_memory(tensor, inputs_[slot])) continue;
      if (!declared.is_written) judge_view(output, slot);
      if (!declared.is_written || lie_alike(tensor, inputs_[slot])) return;
    }
    if (!is_comparable) return;
    if (declared.is_written && !holds_result) {
      Finding lost = finding_of(kMissingAlias, output_name(output),
                                absl::StrCat("declares ", output_name(output), " to be ", name,
                                             ", and does not leave its values in ", name),
                                advice("missing_alias/written", name));
      lost.severity = kWrong;
      ledger_.add(located(std::move(lost), maker_of(output)));
      return;
    }
    add(kMissingAlias, output_name(output),
        absl::StrCat("declares ", output_name(output),
                     declared.is_written ? " to be " : " a view of ", name,
                     ", and returns another tensor"),
        declared.is_written ? advice("missing_alias/written", name) : advice("missing_alias/view"),
        maker_of(output));
  }

  // Autograd and functionalization make a view again from a base that has since been written.
  void judge_view(size_t output, size_t base) {
    const at::Tensor& view = effects_.tensors[output];
    const int64_t version = view._version();
    inputs_[base].unsafeGetTensorImpl()->bump_version();
    if (view._version() == version) {
      add(kViewReplay, output_name(output),
          absl::StrCat(
              "returns a view of ", slots()[base].name,
              " that autograd does not know of, so a write to either gives wrong gradients"),
          advice("view_replay/unknown"));
      return;
    }
    if (!is_users(facts_.name) || !is_inexact(inputs_[base])) return;
    // Negating changes every sign and order, and rolling moves every extreme.
    const at::Tensor values = execution_.fresh_inputs()[base].flatten();
    for (const at::Tensor& changed : {values.neg(), values.roll(1)}) {
      Tensors others = execution_.fresh_inputs();
      at::Tensor replayed;
      const auto replay = [&] {
        others[base].copy_(changed.reshape(others[base].sizes()));
        replayed = execution_.call(others).tensors.at(output);
      };
      if (throw_in(replay) || (share_memory(replayed, others[base]) && lie_alike(replayed, view)))
        continue;
      add(kViewReplay, output_name(output),
          absl::StrCat("returns a view with ", describe_layout(view), ", and one with ",
                       describe_layout(replayed), " when ", slots()[base].name,
                       " has other values"),
          advice("view_replay/values"));
      return;
    }
  }

  c10::OperatorHandle op_;
  OperatorFacts facts_;
  Execution execution_;
  bool explains_;
  Ledger& ledger_;
  Tensors inputs_;
  Effects effects_;
};

}  // namespace

void judge_annotations(const Subject& subject, const Sample& sample, const Options& options,
                       Ledger& ledger) {
  Call(subject, sample, options, ledger).judge();
}

}  // namespace cct::schema
