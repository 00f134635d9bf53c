#include "exec/lazy.h"

#include <torch/csrc/lazy/backend/backend_interface.h>
#include <torch/csrc/lazy/core/lazy_graph_executor.h>
#include <torch/csrc/lazy/ts_backend/ts_backend_impl.h>

namespace cct {

void start_lazy_backend() {
  // The user's program may have started it, or a lazy backend of its own.
  if (!torch::lazy::hasBackend()) torch::lazy::InitTorchScriptBackend();
  // Its key can be the same for two graphs, and a verdict would then depend on the cases before.
  torch::lazy::LazyGraphExecutor::Get()->GetComputationCache()->Clear();
}

void forget_lazy_failure() {
  try {
    torch::lazy::LazyGraphExecutor::Get()->WaitDeviceOps(
        torch::lazy::getBackend()->GetBackendDevices());
  } catch (const std::exception&) {
    return;  // Throwing it once is what clears it.
  }
}

void synchronize_lazy_tensors() {
  torch::lazy::LazyGraphExecutor* executor = torch::lazy::LazyGraphExecutor::Get();
  executor->SyncLiveTensorsGraph(/*device=*/nullptr, /*devices=*/{}, /*wait=*/true);
}

}  // namespace cct
