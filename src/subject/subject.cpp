#include <absl/strings/str_cat.h>
#include <cct/subject.h>

#include "subject/operators.h"

namespace cct {
namespace {

class StatelessInstance final : public Instance {
 public:
  explicit StatelessInstance(std::function<Stack(Stack)> function)
      : function_(std::move(function)) {}

  Stack call(Stack args, c10::ArrayRef<at::Tensor> /*state*/) override {
    return function_(std::move(args));
  }

 private:
  std::function<Stack(Stack)> function_;
};

class OperatorSubject final : public Subject {
 public:
  explicit OperatorSubject(c10::OperatorHandle op) : op_(std::move(op)) {}

  std::string name() const override { return name_of(op_); }
  const c10::FunctionSchema* schema() const override { return &op_.schema(); }
  bool may_be_random() const override { return cct::may_be_random(op_); }

  std::unique_ptr<Instance> instantiate(c10::Device /*device*/,
                                        c10::ScalarType /*dtype*/) const override {
    return std::make_unique<StatelessInstance>([op = op_](Stack stack) {
      op.callBoxed(stack);
      return stack;
    });
  }

 private:
  c10::OperatorHandle op_;
};

class BoxedSubject final : public Subject {
 public:
  BoxedSubject(std::string name, std::function<Stack(Stack)> function,
               std::vector<std::string> argument_names)
      : name_(std::move(name)),
        function_(std::move(function)),
        argument_names_(std::move(argument_names)) {}

  std::string name() const override { return name_; }

  std::string argument_name(size_t index) const override {
    return index < argument_names_.size() ? argument_names_[index] : Subject::argument_name(index);
  }

  std::unique_ptr<Instance> instantiate(c10::Device /*device*/,
                                        c10::ScalarType /*dtype*/) const override {
    return std::make_unique<StatelessInstance>(function_);
  }

 private:
  std::string name_;
  std::function<Stack(Stack)> function_;
  std::vector<std::string> argument_names_;
};

}  // namespace

std::string Subject::argument_name(size_t index) const {
  const c10::FunctionSchema* signature = schema();
  if (signature != nullptr && index < signature->arguments().size()) {
    return signature->arguments()[index].name();
  }
  return absl::StrCat("arg", index);
}

SubjectPtr operator_subject(std::string_view name) {
  absl::StatusOr<c10::OperatorHandle> op = find_operator(name);
  TORCH_CHECK(op.ok(), op.status().message());
  return operator_subject(*std::move(op));
}

SubjectPtr operator_subject(c10::OperatorHandle op) {
  return std::make_shared<OperatorSubject>(std::move(op));
}

SubjectPtr boxed_subject(std::string name, std::function<Stack(Stack)> function,
                         std::vector<std::string> argument_names) {
  return std::make_shared<BoxedSubject>(std::move(name), std::move(function),
                                        std::move(argument_names));
}

}  // namespace cct
