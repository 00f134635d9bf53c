#pragma once

#include <c10/util/FunctionRef.h>

// Note [Threads after a fork]
// GNU OpenMP keeps a pool of threads, which a forked process lacks, so that its first parallel loop
// would wait for ever. A worker therefore has one thread. But Inductor writes other code for one
// thread than for several, so a model must be run with as many as it has outside of cct. A parallel
// region within another one starts threads of its own, and leaves the pool alone.
namespace cct {

// For a process that was just forked.
void keep_to_one_thread();

// Runs `body` with as many threads as there were before that.
void with_usual_threads(c10::function_ref<void()> body);

// Runs it with so many in `at::parallel_for` and in any other loop of OpenMP's.
void with_threads(int count, c10::function_ref<void()> body);

}  // namespace cct
