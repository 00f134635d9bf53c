#pragma once

#include "pipeline/conclusions.h"
#include "pipeline/targets.h"

// A run of every check on every selected case. Users' mistakes throw.
namespace cct {

std::vector<Flag> check_flags();

// Checks the case, or else what the session's arguments select, and returns the exit status.
int run_checks(Session& session, const Rerun& rerun, InHand given = {});

// Applies the expectations to what several such runs found with none, and returns the exit status.
// `whole` says that no case was left out, so that an expectation may be stale.
int conclude_checks(Session& session, const std::vector<Report>& parts, bool whole);

}  // namespace cct
