#pragma once

// LibTorch's lazy tensors, with TorchScript as their backend.
namespace cct {

// May be called more than once.
void start_lazy_backend();

// A graph that fails leaves its exception behind, for whoever uses the device next.
void forget_lazy_failure();

// Computes every pending tensor. Until then a buffer that an operator updates keeps its old values,
// and each read of a random tensor draws again.
void synchronize_lazy_tensors();

}  // namespace cct
