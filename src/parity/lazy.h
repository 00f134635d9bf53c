#pragma once

// LibTorch's lazy tensors, with TorchScript as their backend.
namespace cct {

// May be called more than once.
void start_lazy_backend();

// Computes every pending tensor. Until then a buffer that an operator updates keeps its old values,
// and each read of a random tensor draws again.
void synchronize_lazy_tensors();

}  // namespace cct
