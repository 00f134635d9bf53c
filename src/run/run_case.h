#pragma once

#include "subject/case.h"

namespace cct {

// False if the check runs on a device that the entry rules out.
bool may_run_on_device(const OpInfo& entry, const Check& check, const Options& options);

// Runs one check on one case in this process, with the entry's tolerance. Applies no expectation.
// Throws nothing: an exception becomes the verdict `error`.
Result run_case(const Case& test_case, const Check& check, const Options& options);

// Makes it a crash, since whatever else it concluded may have come of that.
Result with_device_lost(Result result, std::string cause, std::string_view after);

}  // namespace cct
