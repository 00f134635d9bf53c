#pragma once

#include <map>

#include "search/sketch.h"
#include "subject/case.h"

namespace cct::search {

// The sketches that one operator's guesses are named after: the likeliest call, and real ones.
class Origins {
 public:
  // Does no tensor work. A subject with no schema has only the calls that are added.
  explicit Origins(SubjectPtr subject, SubjectPtr reference = nullptr);

  // The sketch of the call that the user gave.
  Sketch add_example(const Case& example);

  // The sketch of a real call of the operator. A case that was itself a guess keeps its roles.
  Sketch add(const Case& real);

  const SubjectPtr& subject() const { return subject_; }

  // Null if the schema cannot be guessed at, and then `obstacle` says why.
  const Sketch* likeliest() const;
  const std::string& obstacle() const { return obstacle_; }

  const Sketch& base_of(const Sketch& sketch) const { return bases_.at(sketch.base).sketch; }
  std::string name_of(const Sketch& sketch) const;

  bool knows(std::string_view name) const;

  // These throw as `refuse` does.
  Sketch sketch_named(std::string_view name) const;
  Case case_named(std::string_view name, uint64_t seed) const;

 private:
  struct Base {
    Sketch sketch{};
    Case real{};
    std::shared_ptr<const Sample> sample = std::make_shared<Sample>(real.sample);
  };

  Sketch add_as(std::string base, const Case& real);
  const Base& base_named(std::string_view name) const;

  SubjectPtr subject_;
  SubjectPtr reference_;
  std::string obstacle_;
  std::map<std::string, Base, std::less<>> bases_;
};

}  // namespace cct::search
