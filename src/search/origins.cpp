#include "search/origins.h"

#include "base/random.h"
#include "base/refusal.h"
#include "search/roles.h"
#include "search/sketch_name.h"
#include "search/values.h"
#include "subject/slots.h"

namespace cct::search {

Origins::Origins(SubjectPtr op) : subject_(std::move(op)) {
  absl::StatusOr<Sketch> sketch = catching([&] { return likeliest_sketch(*subject_->schema()); });
  obstacle_ = sketch.status().message();
  if (sketch.ok()) bases_[std::string(kGuess)] = {*std::move(sketch)};
}

Sketch Origins::add(const Case& real) {
  const std::string_view sample = guess_in(real.name, subject_->name()).value_or("");
  if (const auto guessed = catching([&] { return sketch_named(sample); }); guessed.ok()) {
    return *guessed;
  }
  Sketch sketch = sketch_of(*subject_->schema(), real.sample);
  sketch.base = base_for(real.name);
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
  const Case& real = base_named(name).real;
  const std::string op = subject_->name();
  Case made{.name = absl::StrCat(op, "/", name), .subject = subject_, .entry = real.entry};
  made.sample = {.name = std::string(name),
                 .args = arguments_of(sketch_named(name), derive_seed(seed, op)),
                 .unused_outputs = real.sample.unused_outputs,
                 .nonsmooth = real.sample.nonsmooth};
  made.dtype = main_dtype(made.sample);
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
