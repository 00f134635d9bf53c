#pragma once

#include <c10/util/FunctionRef.h>
#include <cct/compiler.h>

namespace cct {

// A side of a comparison that may be compiled already. Any other subject is a side as it is.
class ComparedModel : public Subject {
 public:
  virtual Compiler::Abilities abilities() const { return {}; }

  // The model as it is deployed, where that is not how it runs as a reference.
  virtual SubjectPtr optimized() const { return nullptr; }

  virtual bool is_python() const { return false; }

  // Runs `body`, in which a call of the model compiles nothing.
  virtual void without_compiling(c10::function_ref<void()> body) const { body(); }
};

}  // namespace cct
