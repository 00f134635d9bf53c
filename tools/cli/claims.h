#pragma once

#include "command.h"

namespace cct::cli {

// Keeps every output of the process off the command's inputs and off its reports, and what anything
// prints out of a report on standard output. Refuses a report that cannot be written.
void claim_files(const Command& command, const Arguments& arguments);

}  // namespace cct::cli
