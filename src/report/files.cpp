#include "report/files.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <iostream>

namespace cct {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

absl::Status cannot_write(const fs::path& path, int error) {
  return absl::ErrnoToStatus(error == 0 ? EIO : error, "cannot write " + path.string());
}

bool is_standard_output(const fs::path& path) { return path == "-" || path == "/dev/stdout"; }

// Renaming a file over a pipe or a device would remove it.
bool is_stream(const fs::path& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

// Where `path` leads, even if nothing is there yet.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int i = 0; i < kMaxLinks && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

// An errno if `target` is something that must not be replaced, and otherwise 0.
int refusal(const fs::path& target) {
  std::error_code error;
  if (target.empty()) return ENOENT;
  if (!target.has_filename() || fs::is_directory(target, error)) return EISDIR;
  return access(target.c_str(), W_OK) == 0 || errno == ENOENT ? 0 : errno;
}

// Makes an empty file beside `target`, lets `use` have it, and removes it if it is still there.
// Returns an errno, as `use` does.
int with_temporary(const fs::path& target, absl::FunctionRef<int(const fs::path&)> use) {
  static std::atomic<uint64_t> serial = 0;
  if (const int error = refusal(target); error != 0) return error;
  fs::path temporary;
  int file = -1;
  while (file < 0) {
    temporary = target.parent_path() / absl::StrCat(".cct-", getpid(), "-", serial++, ".tmp");
    file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno != EEXIST) return errno;
  }
  close(file);
  const absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  return use(temporary);
}

int write_directly(const fs::path& path, absl::FunctionRef<void(std::ostream&)> write) {
  std::ofstream out(path, std::ios::binary);
  if (!out) return errno;
  write(out);
  out.close();
  if (out) return 0;
  return errno == 0 ? EIO : errno;
}

int replace(const fs::path& target, absl::FunctionRef<void(std::ostream&)> write) {
  return with_temporary(target, [&](const fs::path& temporary) {
    if (const int error = write_directly(temporary, write); error != 0) return error;
    std::error_code error;
    const fs::file_status old = fs::status(target, error);
    if (fs::exists(old)) fs::permissions(temporary, old.permissions(), error);
    fs::rename(temporary, target, error);
    return error.value();
  });
}

}  // namespace

absl::Status check_writable(const fs::path& path) {
  if (is_standard_output(path)) return absl::OkStatus();
  const int error = is_stream(path)
                        ? refusal(path)
                        : with_temporary(follow_links(path), [](const fs::path&) { return 0; });
  return error == 0 ? absl::OkStatus() : cannot_write(path, error);
}

absl::Status write_atomically(const fs::path& path, absl::FunctionRef<void(std::ostream&)> write) {
  if (is_standard_output(path)) {
    write(std::cout);
    return std::cout.flush() ? absl::OkStatus() : cannot_write("standard output", errno);
  }
  const int error =
      is_stream(path) ? write_directly(path, write) : replace(follow_links(path), write);
  return error == 0 ? absl::OkStatus() : cannot_write(path, error);
}

}  // namespace cct
