#pragma once

#include <cstddef>
#include <cstdint>

// What the readers refuse. docs/case-files.md states the same figures.
namespace cct {

inline constexpr size_t kMaxFileBytes = size_t{1} << 30;
inline constexpr int kMaxNesting = 64;
inline constexpr size_t kMaxKeys = 1024;                   // In one object.
inline constexpr int kMaxSyntaxErrors = 1000;              // In one file.
inline constexpr int64_t kMaxElements = int64_t{1} << 26;  // In the tensors of one case.
inline constexpr size_t kMaxDimensions = 64;

}  // namespace cct
