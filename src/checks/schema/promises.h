#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/ledger.h"

// The promises that an operator makes by being one. Each function adds the broken ones to a ledger.
namespace cct::schema {

inline constexpr const char* kUndeclaredWrite = "undeclared_write";
inline constexpr const char* kUndeclaredAlias = "undeclared_alias";
inline constexpr const char* kMissingAlias = "missing_alias";
inline constexpr const char* kViewReplay = "view_replay";
inline constexpr const char* kFalseTag = "false_tag";
inline constexpr const char* kBackwardOverwrites = "backward_overwrites";
inline constexpr const char* kUnwrittenMemory = "unwritten_memory";

// What a call of the operator writes and returns, against its alias annotations.
void judge_annotations(const Subject& subject, const Sample& sample, const Options& options,
                       Ledger& ledger);

void judge_tags(const Subject& subject, const Sample& sample, const Options& options,
                Ledger& ledger);

// The results of the baseline's last step must not depend on what new memory held.
void judge_new_memory(Baseline& plain, const Options& options, Ledger& ledger);

// A subject with no schema may write an argument that has a gradient, but autograd must know.
void judge_hidden_writes(Baseline& reverse, const Options& options, Ledger& ledger);

// The backward must leave its grad_outputs, and whatever the forward had, as they are.
void judge_backward_writes(Baseline& reverse, const Options& options, Ledger& ledger);

}  // namespace cct::schema
