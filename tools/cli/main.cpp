#include <unistd.h>

#include "interruption.h"
#include "program.h"

namespace {

// This runs before the static initializers of LibTorch, which are most of a short run.
[[gnu::used,
  gnu::section(".preinit_array")]] void (*const kBeforeLibraries)() = cct::cli::defer_interruptions;

}  // namespace

int main(int argc, char** argv) {
  // Unregistering LibTorch's operators would take longer than many a run.
  _exit(cct::cli::run_program({argv + 1, argv + argc}));
}
