#include "families/shared_samples.h"

#include <limits>
#include <utility>

namespace cct::opinfo {

void aliases(Registry& registry, std::initializer_list<const char*> names, const Samples& samples) {
  for (const char* name : names) registry.op(name).samples(samples);
}

Entry any_shape(Registry& registry, const std::string& name) {
  return registry.op(name)
      .traits({.shape = ShapeRule::Any, .domains = {Domain{}}})
      .samples([](SampleBuilder& s) {
        s.add("matrix", s.tensor({2, 3}));
        s.add("scalar", s.tensor({}));
        s.add("empty", s.tensor({0, 2}));
      });
}

Samples first_of(Samples samples) {
  return [samples = std::move(samples)](SampleBuilder& s) {
    const Sample first = samples_for(s.subject(), samples, s).front();
    s.add_arguments(first.name, Arguments(first.args.begin(), first.args.end()))
        .nonsmooth(first.nonsmooth);
  };
}

std::vector<Sample> samples_for(const Subject& subject, const Samples& samples, SampleBuilder& s) {
  const auto seed = s.indices({}, /*below=*/std::numeric_limits<int32_t>::max()).item<int64_t>();
  SampleBuilder builder(subject, s.dtype(), seed);
  samples(builder);
  return builder.samples();
}

bool takes(const SampleBuilder& s, std::string_view argument) {
  return s.subject().schema()->argumentIndexWithName(argument).has_value();
}

Ints spatial_sizes(Ints leading, const Ints& spatial, int64_t dims) {
  leading.insert(leading.end(), spatial.end() - dims, spatial.end());
  return leading;
}

}  // namespace cct::opinfo
