#include "fuzz/check_program.h"

#include <algorithm>
#include <span>

#include "base/random.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/dynamo/flags.h"
#include "checks/modes/modes.h"
#include "compare/closeness.h"
#include "compare/policy.h"
#include "intercept/registration.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/options_table.h"
#include "subject/slots.h"
#include "wrapper/rules.h"

namespace cct::fuzz {
namespace {

bool calls_users_operator(const Node& node) { return is_users(node.op.operator_name().name); }

bool is_refused_under_autocast(const Finding& finding) {
  return finding.rule == modes::kAutocastThrows && finding.phase == "forward";
}

// LibTorch rightly refuses these: a singular matrix, and a result that depends on an arbitrary
// phase.
bool is_undefined_derivative(const std::string& reason) {
  return says(reason, TorchError::IllDefinedDerivative) ||
         (matches_any("*backward run*,*forward_ad run*", reason) &&
          says(reason, TorchError::SingularMatrix));
}

bool is_mismatch(const Finding& finding) { return finding.rule == rules::kValueMismatch; }

// The run that wraps everything takes every operand to be wrapped, and a constant never is. A
// path for plain tensors then writes what a factory made, by an operator or through a pointer.
bool writes_only_under_mode(const Finding& finding) {
  return finding.only_under_mode &&
         (finding.rule == rules::kInplaceIntoPlain || finding.rule == rules::kOutIntoPlain ||
          finding.rule == rules::kDataPtr);
}

// These compare runs that round differently, or that are a small step apart.
bool may_be_of_a_kink(const Finding& finding) {
  return matches_any("gradient_mismatch,tangent_mismatch,layout_mismatch,vmap_mismatch",
                     finding.rule);
}

bool disagrees(const Result& result) {
  return result.verdict == Verdict::Violation
             ? std::ranges::any_of(result.findings, may_be_of_a_kink)
             : is_failure(result.verdict);
}

// Moves each element by up to `distance` times its magnitude, or times 1 if that is more.
Sample nudged(Sample sample, double distance, Random& random) {
  sample.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
    if (!tensor.is_floating_point() && !tensor.is_complex()) return tensor;
    const at::Tensor steps =
        random.tensor(tensor.sizes(), tensor.scalar_type(), {-distance, distance});
    const at::Tensor values = tensor.detach();
    return (values + steps * values.abs().clamp_min(1)).requires_grad_(tensor.requires_grad());
  });
  return sample;
}

// Programs seek out ties and zeros, where finite differences cannot agree with any formula.
bool is_at_a_kink(const Check& check, const Subject& subject, const Sample& sample,
                  const Options& options) {
  Random random(options.seed);
  return !disagrees(run_check(check, subject, nudged(sample, policy::kOffAKink, random), options));
}

// A view or a write needs its first operand itself. The others may be replaced by copies.
std::span<at::Tensor> replaceable(const Node& node, Tensors& operands) {
  const bool keeps_first = node.op.schema().hasAnyAliasInfo() && !operands.empty();
  return std::span(operands).subspan(keeps_first ? 1 : 0);
}

// The program with a fixed offset of up to `distance` added to whatever a node computes from.
SubjectPtr with_offsets(const Program& program, double distance) {
  return program_subject(program, [&program, distance](size_t position, Tensors& operands) {
    Random random(derive_seed(program.seed, std::to_string(position)));
    const Node& node = program.nodes[position];
    const bool writes_values =
        node.op.schema().is_mutable() && !node.op.hasTag(at::Tag::inplace_view);
    if (writes_values && distance > 0 && operands.front().requires_grad()) {
      const at::Tensor& written = operands.front();
      written.add_(random.tensor(written.sizes(), written.scalar_type()) * distance);
    }
    for (at::Tensor& operand : replaceable(node, operands)) {
      if (!operand.requires_grad()) continue;
      // Adding zero would lose the sign of a zero, which picks the side of a branch cut.
      operand = distance == 0
                    ? operand.clone()
                    : operand + random.tensor(operand.sizes(), operand.scalar_type()) * distance;
    }
  });
}

// No input moves `qr(x.expand(...))` off its singularity, so this moves the intermediates. Offsets
// of zero must still fail, or else it was the copying that helped, and the fault is one of layout.
bool stays_at_a_kink(const Check& check, const Program& program, const Options& options) {
  const auto fails = [&](double distance) {
    const SubjectPtr subject = with_offsets(program, distance);
    return disagrees(run_check(check, *subject, program_sample(program), options));
  };
  return !fails(policy::kOffAKink) && fails(0);
}

at::Tensor without_last_bits(const at::Tensor& values) {
  if (values.is_complex())
    return at::complex(without_last_bits(at::real(values)), without_last_bits(at::imag(values)));
  return (values / policy::kLastBits).round() * policy::kLastBits;
}

// The program with each double operand rounded or merely copied. Its derivative stays as it is.
SubjectPtr with_new_operands(const Program& program, bool rounded) {
  return program_subject(program, [&program, rounded](size_t position, Tensors& operands) {
    for (at::Tensor& operand : replaceable(program.nodes[position], operands)) {
      if (c10::toRealValueType(operand.scalar_type()) != at::kDouble) continue;
      const at::Tensor values = operand.detach();
      operand = rounded ? operand + (without_last_bits(values) - values).nan_to_num(0, 0, 0)
                        : operand.clone();
    }
  });
}

// Integers cannot be widened, so floats stand in for them if those fail alike.
Sample movable_sample(const Check& check, const Subject& subject, const Sample& sample,
                      const Options& options) {
  Sample floats = sample;
  floats.args = map_tensors(sample.args, [](const at::Tensor& tensor) {
    return c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/true) ? tensor.to(at::kFloat)
                                                                           : tensor;
  });
  const Result result = run_check(check, subject, floats, options);
  return std::ranges::any_of(result.findings, is_mismatch) ? floats : sample;
}

// The last bit decides a tie between intermediates in any precision, unless both sides drop it.
// Mere copies must still differ, or else the fault is one of layout.
bool is_decided_by_last_bits(const Check& check, const Program& program, Options options) {
  options.explain = options.confirm = options.trap = false;
  options.trace = nullptr;
  const SubjectPtr subject = program_subject(program);
  const Sample wide =
      widened(*subject, movable_sample(check, *subject, program_sample(program), options));
  const auto agrees = [&](bool rounded) {
    const Result result = run_check(check, *with_new_operands(program, rounded), wide, options);
    return result.verdict == Verdict::Pass ||
           (result.verdict == Verdict::Violation && result.permutations > 0 &&
            std::ranges::none_of(result.findings, is_mismatch));
  };
  return agrees(/*rounded=*/true) && !agrees(/*rounded=*/false);
}

// Whether strides are part of what the program means: it addresses memory, or it writes after a
// call that returns a view or a copy as strides allow.
bool means_its_layout(const Program& program) {
  bool may_have_copied = false;
  for (const Node& node : program.nodes) {
    const std::string op = name_of(node.op);
    if (addresses_memory(op) || (may_have_copied && node.writes())) return true;
    may_have_copied =
        may_have_copied || (decomposes(node.op) && node.op.schema().hasAnyAliasInfo());
  }
  return false;
}

void set_aside(Result& result, bool (*is_doubtful)(const Finding&), const char* why) {
  if (std::erase_if(result.findings, is_doubtful) == 0 || !result.findings.empty()) return;
  result.verdict = Verdict::Inconclusive;
  result.reason = why;
}

// The first violation, or else the last doubt.
Result check_each_alone(const Program& program, const std::vector<Program>& others,
                        const Check& check, const Options& options) {
  Result worst = check_program(program, check, options);
  for (const Program& other : others) {
    if (worst.verdict == Verdict::Violation) break;
    Result result = check_program(other, check, options);
    if (result.verdict != Verdict::Pass) worst = std::move(result);
  }
  return worst;
}

}  // namespace

Result check_program(const Program& program, const Check& check, Options options,
                     const std::vector<Program>& others) {
  options.seed = program.seed;
  options.effort = 0;
  options.fail_on_pytorch = true;  // Those are what it looks for.
  if ((check.name() == "layout" || check.name() == kVmapCheck) && means_its_layout(program)) {
    const std::string name = program_subject(program)->name();
    return {.name = name,
            .op = name,
            .check = check.name(),
            .verdict = Verdict::NotApplicable,
            .reason = "what the program computes depends on strides"};
  }
  std::vector<Sample> revalued;
  std::ranges::transform(others, std::back_inserter(revalued), program_sample);
  const SubjectPtr subject = program_subject(program, nullptr, std::move(revalued));
  const Sample sample = program_sample(program);
  Result result = run_check(check, *subject, sample, options);

  if (result.verdict == Verdict::Error && is_undefined_derivative(result.reason)) {
    result.verdict = Verdict::NotApplicable;
    result.findings.clear();
    result.reason.insert(0, "no derivative at this point: ");
  }
  // The program was valid for the generator's random numbers, and a check draws others.
  if (result.verdict == Verdict::Error && says(result.reason, TorchError::DivisionByZero)) {
    result.findings.clear();
    result.verdict = Verdict::NotApplicable;
  }
  if (!std::ranges::all_of(program.leaves, &Leaf::is_input)) {
    set_aside(
        result, writes_only_under_mode,
        "a write fails only when factories are wrapped, where the program's constants stay plain");
  }
  if (program.nodes.size() > 1 && std::ranges::none_of(program.nodes, calls_users_operator)) {
    set_aside(result, is_refused_under_autocast,
              "under autocast, the program gives an operator a dtype that it does not take");
  }
  const bool differs = std::ranges::any_of(result.findings, is_mismatch);
  if (differs && !others.empty()) return check_each_alone(program, others, check, options);
  if (differs && (result.permutations > 0 || uses_torch_compile(options_for(check, options))) &&
      is_decided_by_last_bits(check, program, options)) {
    set_aside(result, is_mismatch, "the last bit of an intermediate decides a tie");
  }
  if (std::ranges::any_of(result.findings, may_be_of_a_kink) &&
      (is_at_a_kink(check, *subject, sample, options) ||
       stays_at_a_kink(check, program, options))) {
    set_aside(result, may_be_of_a_kink, "the runs disagree only at this point, as at a kink");
  }
  return result;
}

}  // namespace cct::fuzz
