#pragma once

#include <cct/subject.h>

namespace cct {

// Another instance, but for what a subclass overrides.
class ForwardingInstance : public Instance {
 public:
  explicit ForwardingInstance(std::unique_ptr<Instance> inner) : inner_(std::move(inner)) {}

  std::vector<NamedTensor> state() const override { return inner_->state(); }

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    return inner_->call(std::move(args), state);
  }

  void resume(c10::ArrayRef<at::Tensor> state, const std::function<void()>& backward) override {
    inner_->resume(state, backward);
  }

  void in_succession(const std::function<void()>& calls) override { inner_->in_succession(calls); }

 protected:
  std::unique_ptr<Instance> inner_;
};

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

// Another subject, called in other circumstances. To a check it is still of that one's kind.
class AlteredSubject : public ForwardingSubject {
 public:
  explicit AlteredSubject(SubjectPtr inner) : ForwardingSubject(*inner), owned_(std::move(inner)) {}

  std::vector<std::string> unseen() const final { return inner_->unseen(); }
  const Subject& original() const { return *inner_; }

  // Whether its parameters have other values or dtypes than those that it came with.
  virtual bool alters_state() const {
    const auto* altered = dynamic_cast<const AlteredSubject*>(inner_);
    return altered != nullptr && altered->alters_state();
  }

 private:
  SubjectPtr owned_;
};

// The subject as one of this kind, however it is altered, or null.
template <class Kind>
const Kind* subject_as(const Subject& subject) {
  const auto* altered = dynamic_cast<const AlteredSubject*>(&subject);
  return altered != nullptr ? subject_as<Kind>(altered->original())
                            : dynamic_cast<const Kind*>(&subject);
}

// A pointer that does not own the subject.
inline SubjectPtr borrowed(const Subject& subject) { return {SubjectPtr(), &subject}; }

}  // namespace cct
