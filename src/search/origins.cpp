#include "search/origins.h"

#include "base/random.h"
#include "base/refusal.h"
#include "search/roles.h"
#include "search/sketch_name.h"
#include "search/values.h"
#include "subject/slots.h"

namespace cct::search {

Origins::Origins(SubjectPtr subject, SubjectPtr reference)
    : subject_(std::move(subject)), reference_(std::move(reference)) {
  if (subject_->schema() == nullptr) {
    obstacle_ = "it has no schema to generate inputs from.";
    return;
  }
  absl::StatusOr<Sketch> sketch = catching([&] { return likeliest_sketch(*subject_->schema()); });
  obstacle_ = sketch.status().message();
  if (sketch.ok()) bases_[std::string(kGuess)] = {*std::move(sketch)};
}

Sketch Origins::add(const Case& real) {
  const std::string_view sample = guess_in(real.name, subject_->name()).value_or("");
  if (const auto guessed = catching([&] { return sketch_named(sample); }); guessed.ok()) {
    return *guessed;
  }
  return add_as(base_for(real.name), real);
}

Sketch Origins::add_example(const Case& example) { return add_as(std::string(kExample), example); }

Sketch Origins::add_as(std::string base, const Case& real) {
  Sketch sketch = sketch_of(*subject_, real.sample);
  sketch.base = std::move(base);
  bases_[sketch.base] = {sketch, real};
  return sketch;
}

const Sketch* Origins::likeliest() const {
  return obstacle_.empty() ? &base_named(kGuess).sketch : nullptr;
}

std::string Origins::name_of(const Sketch& sketch) const {
  return search::name_of(sketch, base_of(sketch));
}

bool Origins::knows(std::string_view name) const { return bases_.contains(search::base_of(name)); }

Sketch Origins::sketch_named(std::string_view name) const {
  return search::sketch_named(name, base_named(name).sketch);
}

Case Origins::case_named(std::string_view name, uint64_t seed) const {
  const Base& base = base_named(name);
  const Case& real = base.real;
  const std::string op = subject_->name();
  const Sketch sketch = sketch_named(name);
  Case made{.name = absl::StrCat(op, "/", name), .entry = real.entry};
  made.sample = {.name = std::string(name),
                 .args = arguments_of(sketch, derive_seed(seed, op)),
                 .unused_outputs = real.sample.unused_outputs,
                 .nonsmooth = real.sample.nonsmooth,
                 .on_cpu = real.sample.on_cpu,
                 .autocast = real.sample.autocast,
                 .origin = base.sample};
  made.dtype = main_dtype(made.sample);
  const Retyping retyping =
      subject_->schema() == nullptr ? Retyping{main_dtype(real.sample), made.dtype} : Retyping{};
  const auto altered = [&](SubjectPtr each) {
    return in_circumstances(std::move(each), sketch.circumstances, retyping, seed);
  };
  made.subject = altered(subject_);
  made.reference = altered(reference_);
  made.candidate = altered(real.candidate);
  return made;
}

const Origins::Base& Origins::base_named(std::string_view name) const {
  const auto found = bases_.find(search::base_of(name));
  if (found != bases_.end()) return found->second;
  if (search::base_of(name) == kGuess) refuse(obstacle_);
  refuse("the case that ", search::base_of(name), " stands for is not in this run. Give the same ",
         "--cases or --corpus as before");
}

}  // namespace cct::search
