#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <cct/verify.h>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/text.h"
#include "checks/compiled/models.h"
#include "checks/compiled/tensor_file.h"
#include "command.h"
#include "session.h"
#include "subject/slots.h"

namespace cct::cli {
namespace {

constexpr TextFlag kInputs{"inputs", "FILE",
                           "The arguments: a tensor, tuple or list from torch.save"};
constexpr TextFlag kShape{.name = "shape",
                          .value_name = "SIZES[:DTYPE[:LOW:HIGH]]",
                          .help = "A random argument, as 2x3 or 8:int64:0:99",
                          .times = Times::Many};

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
  Request request{.models = arguments.operands, .inputs_file = arguments.get(kInputs)};
  if (request.models.size() == 2) {
    arguments.refuse_any({"compiler", flags::kChecks},
                         "with a CANDIDATE, which is what the reference is compared with");
  } else if (!arguments.has("compiler") && !arguments.has(flags::kChecks)) {
    refuse("'cct verify' needs either a CANDIDATE, or --compiler or --checks.");
  }
  arguments.refuse_any({flags::kShard}, "on 'cct verify', which makes one comparison");
  if (arguments.get(flags::kJobs) > 1) {
    arguments.refuse_any({flags::kJobs}, "on 'cct verify', which uses one worker");
  }
  if (arguments.has(kInputs) == arguments.has(kShape)) {
    refuse("'cct verify' needs either --inputs, or a --shape for each input.");
  }
  for (const std::string& text : arguments.all(kShape)) {
    request.shapes.push_back(within([&] { return parse_shape(text); }, "--shape ", text));
  }
  return request;
}

Sample make_inputs(const Request& request, uint64_t seed) {
  Stack args = request.inputs_file.empty() ? Stack{} : load_arguments(request.inputs_file);
  Random random(seed);
  for (const Shape& shape : request.shapes) {
    args.emplace_back(random.tensor(shape.sizes, shape.dtype, shape.domain));
  }
  return {.args = map_tensors(args, [](const at::Tensor& tensor) {
            return tensor.detach().set_requires_grad(is_inexact(tensor));
          })};
}

// Sends a message only if an input is unreadable.
void verify_in_worker(const Request& request, const Session& session, Worker& worker) {
  const std::string& name = request.models.back();
  worker.preparing({.name = name, .op = name, .check = session.checks().front()->name()});
  std::vector<SubjectPtr> models;
  Sample sample;
  try {
    for (const std::string& path : request.models) models.push_back(load_model(path).subject());
    sample = make_inputs(request, session.options().seed);
  } catch (const std::exception& error) {
    worker.send(message_of(error));
    return;
  }
  for (const Check* check : session.checks()) {
    worker.run({.name = name, .op = name, .check = check->name()}, [&] {
      if (models.size() == 1) return check->run(*models[0], sample, session.options());
      return compare_models(*models[0], *models[1], sample, parity_settings(session.options()));
    });
  }
}

int verify_command(const Arguments& arguments) {
  const Request request = read_request(arguments);
  Session session(arguments, {"compiled"});
  const auto receive = [&](UnitOutput output) {
    if (!output.messages.empty()) refuse(output.messages.front());
    for (Result& result : session.judge(request.models.back(), /*entry=*/nullptr, /*whole=*/true,
                                        std::move(output.results))) {
      // One result is all that there is to read, so what a pass left out is said too.
      if (result.verdict == Verdict::Pass) session.out() << to_string(result) << '\n';
      session.add(std::move(result));
    }
  };
  session.run(
      1, [&](size_t /*unit*/, Worker& worker) { verify_in_worker(request, session, worker); },
      receive);
  return session.finish();
}

const bool registered = register_command({
    .name = "verify",
    .summary = "Compare two saved models",
    .operands = {.name = "REFERENCE CANDIDATE",
                 .help = "TorchScript modules (.pt) or AOTInductor packages (.pt2). With "
                         "--compiler or --checks, the reference alone",
                 .min = 1,
                 .max = 2,
                 .are_files = true},
    .flags = [] { return with_session_flags({kInputs, kShape}); },
    .run = verify_command,
});

}  // namespace
}  // namespace cct::cli
