#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <filesystem>
#include <iosfwd>

namespace cct {

// Whether `write_atomically` could write `path` now. Leaves nothing behind.
absl::Status check_writable(const std::filesystem::path& path);

// Replaces the file only once all of the new one is written, and follows symbolic links. The path
// "-" is standard output; that, a pipe and a device are written directly.
absl::Status write_atomically(const std::filesystem::path& path,
                              absl::FunctionRef<void(std::ostream&)> write);

}  // namespace cct
