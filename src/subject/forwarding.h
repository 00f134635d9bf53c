#pragma once

#include <cct/subject.h>

namespace cct {

// Another subject, but for its instances. It keeps a reference to that.
class ForwardingSubject : public Subject {
 public:
  explicit ForwardingSubject(const Subject& inner) : inner_(&inner) {}

  std::string name() const final { return inner_->name(); }
  const c10::FunctionSchema* schema() const final { return inner_->schema(); }
  std::string argument_name(size_t index) const final { return inner_->argument_name(index); }
  bool may_be_random() const final { return inner_->may_be_random(); }

 protected:
  const Subject* inner_;
};

// A pointer that does not own the subject.
inline SubjectPtr borrowed(const Subject& subject) { return {SubjectPtr(), &subject}; }

}  // namespace cct
