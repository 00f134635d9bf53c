#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <iosfwd>
#include <string>

namespace cct {

inline constexpr size_t kMaxFileBytes = size_t{1} << 30;

// The file's text, as `to_utf8` gives it. An error starts with the path.
absl::StatusOr<std::string> read_text_file(const std::filesystem::path& path,
                                           size_t max_bytes = kMaxFileBytes);

// Whether `path` is "-", or leads to standard output as /dev/stdout does.
bool is_standard_output(const std::filesystem::path& path);

// Keeps standard output for `write_atomically`. Whatever else is printed there from now on, by this
// process or its forks, goes to standard error.
void reserve_standard_output();

// Through links and other spellings, and whether or not the file exists yet. A device such as
// /dev/null holds nothing, and is the same as no other.
bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second);

// Makes the functions below refuse this file, in this process and its forks, until it is released.
// `owner` is what names it, such as "--cases".
void protect_file(const std::filesystem::path& path, std::string owner);
void release_file(const std::filesystem::path& path);
void release_all_files();

// `AlreadyExists` for a protected file.
absl::Status check_unprotected(const std::filesystem::path& path);

// Whether `write_atomically` could write `path` now. Leaves nothing behind.
absl::Status check_writable(const std::filesystem::path& path);

// Replaces the file only once all of the new one is written, and follows symbolic links. Standard
// output, a pipe and a device are written directly.
absl::Status write_atomically(const std::filesystem::path& path,
                              absl::FunctionRef<void(std::ostream&)> write);

}  // namespace cct
