#pragma once

#include "checks/experiment/parts.h"

// Note [PyTorch's faults]
// A user can do nothing about a fault inside one of PyTorch's calls. So when a subject fails a
// check, each call that it makes of PyTorch is put through the same check alone, on the arguments
// that it was given. But a guilty call may sit beside a fault of the user's, or hide one. So the
// subject is then checked again with stand-ins for the guilty calls. A finding is PyTorch's only if
// such a call shows its rule alone, and if it is gone with the stand-ins. A fault may also lie
// in the Python of a torch.nn layer, so if findings are left, all this is done again with each
// layer as one call.
namespace cct {

struct Examination {
  ExperimentKind kind = ExperimentKind::Operator;
  bool compares_formulas = false;  // With finite differences.
  // Whether it runs the subject in settings where a stand-in does not follow the call.
  bool changes_settings = false;
  uint64_t seed = 0;
  Examine examine;
  Examine examine_call;  // Likewise, for a call that may have no derivative though the subject has.
};

// Marks as expected the findings of `result` that are PyTorch's, and adds those that they hid.
void excuse_pytorchs_calls(Result& result, const Subject& subject, const Sample& sample,
                           const Examination& examination);

// The same for a subject that is nothing but PyTorch's code, and so is such a call itself. Formulas
// that rounding leaves in doubt are not the user's to clear either.
void excuse_all_as_pytorchs(Result& result, const std::string& subject, bool compares_formulas);

}  // namespace cct
