#include "checks/subclass/round_trips.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "checks/subclass/breach.h"
#include "checks/subclass/classes.h"

namespace cct::subclass {
namespace {

constexpr auto kRoundTrips = std::to_array<RoundTrip>({
    {"deepcopy", kRoundTrip, "__deepcopy__", "An instance does not survive copy.deepcopy"},
    {"save", kRoundTrip, "__reduce_ex__", "An instance does not survive torch.save and torch.load"},
    {"parameter", kRoundTrip, "detach", "An instance does not survive nn.Parameter"},
    {"flatten", kRoundTrip, "__tensor_unflatten__",
     "An instance does not survive __tensor_flatten__ and __tensor_unflatten__"},
    {"compile", kRoundTrip, "__tensor_unflatten__",
     "A call on instances fails under torch.compile"},
    {"compile_mixed", kRoundTrip, "__torch_dispatch__",
     "A call on an instance and a plain tensor fails under torch.compile"},
    {"other_class", kOtherClass, "__torch_dispatch__",
     "It does not return NotImplemented for a class that it does not know"},
});

// A class that quantizes in blocks takes no smaller one.
at::Tensor weight(SampleBuilder& s) { return s.tensor({128, 256}); }

void add_tensors(SampleBuilder& s) {
  s.add("matrix", s.tensor({4, 6}));
  s.add("weight", weight(s));
  s.add("transposed", s.tensor({6, 4}).t());
  s.add("scalar", s.tensor({}));
}

// Compiling is slow, so there is one call for each way in which a class may be of use.
std::function<void(SampleBuilder&)> calls_named(std::vector<std::string> calls) {
  return [calls = std::move(calls)](SampleBuilder& s) {
    for (const std::string& call : calls) s.add(call, weight(s), call);
  };
}

}  // namespace

const RoundTrip* round_trip_named(std::string_view subject) {
  if (!absl::ConsumePrefix(&subject, kRoundTripPrefix)) return nullptr;
  const auto* found = std::ranges::find(kRoundTrips, subject, &RoundTrip::name);
  return found == kRoundTrips.end() ? nullptr : found;
}

const Registry& round_trips() {
  static const Registry* const entries = [] {
    auto* registry = new Registry();
    for (const RoundTrip& trip : kRoundTrips) {
      const auto call = [&trip](const Stack& args) {
        return Stack{python_classes()->round_trip(trip.name, args)};
      };
      const Entry entry =
          registry->subject(boxed_subject(absl::StrCat(kRoundTripPrefix, trip.name), call, {"x"}));
      if (trip.name.starts_with("compile")) {
        entry.samples(trip.name == "compile" ? calls_named({"t", "mul"}) : calls_named({"linear"}))
            .dtypes({at::kFloat, at::kBFloat16});
      } else {
        entry.samples(add_tensors)
            .dtypes({at::kFloat, at::kBFloat16, at::kComplexFloat, at::kLong});
      }
    }
    return registry;
  }();
  return *entries;
}

}  // namespace cct::subclass
