#pragma once

#include <map>

#include "search/sketch.h"
#include "subject/case.h"

namespace cct::search {

// The sketches that one operator's guesses are named after: the likeliest call, and real ones.
class Origins {
 public:
  // Does no tensor work.
  explicit Origins(SubjectPtr op);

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
  };

  const Base& base_named(std::string_view name) const;

  SubjectPtr subject_;
  std::string obstacle_;
  std::map<std::string, Base, std::less<>> bases_;
};

}  // namespace cct::search
