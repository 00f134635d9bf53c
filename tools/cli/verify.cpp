#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/text.h"
#include "checks/dynamo/dynamo.h"
#include "checks/saved/model_file.h"
#include "checks/saved/tensor_file.h"
#include "command.h"
#include "console.h"
#include "pipeline/verifying.h"
#include "subject/slots.h"

namespace cct::cli {
namespace {

constexpr TextFlag kInputsFile{"inputs", "FILE",
                               "The arguments: a tensor, tuple or list from torch.save"};
constexpr TextFlag kShape{.name = "shape",
                          .value_name = "SIZES[:DTYPE[:LOW:HIGH]]",
                          .help = "A random argument, as 2x3 or 8:int64:0:99",
                          .times = Times::Many};

constexpr std::string_view kNeedsInputs =
    "'cct verify' needs either --inputs, or a --shape for each input.";

// A random input: SIZES[:DTYPE[:LOW:HIGH]].
struct Shape {
  Ints sizes{};
  c10::ScalarType dtype = c10::kFloat;
  Domain domain{};
};

Shape parse_shape(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (parts.size() == 3 || parts.size() > 4) refuse("expected SIZES[:DTYPE[:LOW:HIGH]].");
  Shape shape;
  if (parts[0] != "scalar") {
    for (const std::string_view size : absl::StrSplit(parts[0], absl::ByAnyChar("x,"))) {
      if (!absl::SimpleAtoi(size, &shape.sizes.emplace_back()) || shape.sizes.back() < 0) {
        refuse("expected sizes such as 2x3, or 'scalar'.");
      }
    }
  }
  if (parts.size() > 1) shape.dtype = dtype_named(parts[1]);
  // Integers are mostly indices, and these two fit any table.
  if (c10::isIntegralType(shape.dtype, /*includeBool=*/false)) shape.domain = {.low = 0, .high = 1};
  if (parts.size() == 4 &&
      !(absl::SimpleAtod(parts[2], &shape.domain.low) &&
        absl::SimpleAtod(parts[3], &shape.domain.high) && shape.domain.low <= shape.domain.high &&
        std::isfinite(shape.domain.high - shape.domain.low))) {
    refuse("LOW and HIGH must be finite numbers, in that order.");
  }
  return shape;
}

// What the command line asks for, before any tensor work.
struct Request {
  std::vector<std::string> models{};
  std::string inputs_file{};
  std::vector<Shape> shapes{};
};

Request read_request(const Arguments& arguments) {
  Request request{.models = arguments.operands, .inputs_file = arguments.get(kInputsFile)};
  refuse_idle_in_verify(arguments, request.models.size() == 2);
  if (request.models.size() == 2) arguments.refuse_any({flags::kChecks}, kWithCandidate);
  if (request.models.size() == 1 && !arguments.has("compiler") && !arguments.has(flags::kChecks)) {
    refuse("'cct verify' needs either a CANDIDATE, or --compiler or --checks.");
  }
  if (arguments.has(kInputsFile) && arguments.has(kShape)) refuse(kNeedsInputs);
  for (const std::string& text : arguments.all(kShape)) {
    request.shapes.push_back(within([&] { return parse_shape(text); }, "--shape ", text));
  }
  return request;
}

// An exported program holds the arguments that it was exported with.
Stack example_among(const std::vector<SubjectPtr>& models) {
  for (const SubjectPtr& model : models) {
    const auto* exported = dynamic_cast<const PythonSubject*>(model.get());
    if (exported != nullptr && !exported->example().args.empty()) return exported->example().args;
  }
  refuse(kNeedsInputs);
}

Comparand load(const Request& request, uint64_t seed) {
  Comparand loaded;
  std::ranges::transform(request.models, std::back_inserter(loaded.models), load_model_file);
  Stack args;
  if (!request.inputs_file.empty()) {
    args = load_arguments(request.inputs_file);
  } else if (request.shapes.empty()) {
    args = example_among(loaded.models);
  }
  Random random(seed);
  for (const Shape& shape : request.shapes) {
    args.emplace_back(random.tensor(shape.sizes, shape.dtype, shape.domain));
  }
  loaded.sample.args = map_tensors(args, [](const at::Tensor& tensor) {
    return tensor.detach().set_requires_grad(is_inexact(tensor));
  });
  return loaded;
}

int verify_command(const Arguments& arguments) {
  const Request request = read_request(arguments);
  Console console(arguments);
  Session session(arguments, console, {request.models.size() == 2 ? "reference" : "compiled"});
  run_comparison(session, request.models.back(),
                 [&] { return load(request, session.options().seed); });
  // One result is all that there is to read, so what a pass left out is said too.
  for (const Result& result : session.report().results) {
    if (result.verdict == Verdict::Pass) session.out() << to_string(result) << '\n';
  }
  return session.finish();
}

const bool has_verify = register_command({
    .name = "verify",
    .summary = "Compare two saved models",
    .operands =
        {.name = "REFERENCE CANDIDATE",
         .help =
             "TorchScript modules, AOTInductor packages or, under Python, exported programs. With "
             "--compiler or --checks, the reference alone",
         .min = 1,
         .max = 2,
         .are_files = true},
    .flags = [] { return without_leniency(with_session_flags({kInputsFile, kShape})); },
    .run = verify_command,
});

}  // namespace

}  // namespace cct::cli
