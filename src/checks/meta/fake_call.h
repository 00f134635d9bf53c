#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/ledger.h"

// The same as meta_call.h, for kernels in Python. Those are written for FakeTensorMode: they may
// ask for their device or for a size that depends on values, and know only Python's symbols.
namespace cct::meta {

bool is_faked_in_python(const std::string& op);

void judge_fake_forward(const Subject& subject, const Sample& sample, const Options& options,
                        Ledger& ledger);

void judge_fake_backward(const Baseline& real, const Options& options, Ledger& ledger);

}  // namespace cct::meta
