#include "base/files.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

#include "base/refusal.h"

namespace cct {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

absl::Status cannot_write(const fs::path& path, int error) {
  return absl::ErrnoToStatus(error == 0 ? EIO : error, "cannot write " + path.string());
}

struct ProtectedFile {
  fs::path path{};
  std::string owner{};
};

std::vector<ProtectedFile>& protected_files() {
  static std::vector<ProtectedFile> files;
  return files;
}

int standard_output = STDOUT_FILENO;

absl::Status write_to_standard_output(absl::FunctionRef<void(std::ostream&)> write_text) {
  std::ostringstream text;
  write_text(text);
  if (standard_output == STDOUT_FILENO) std::cout.flush();
  for (std::string_view rest = text.view(); !rest.empty();) {
    const ssize_t written = write(standard_output, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return cannot_write("standard output", errno);
    if (written > 0) rest.remove_prefix(written);
  }
  return absl::OkStatus();
}

// Renaming a file over a pipe or a device would remove it.
bool is_stream(const fs::path& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

bool is_descriptor_one(const fs::path& path) {
  std::error_code error;
  return path.filename() == "1" && fs::equivalent(path.parent_path(), "/proc/self/fd", error);
}

// Where `path` leads, even if nothing is there yet.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int i = 0; i < kMaxLinks && fs::is_symlink(path, error) && !is_descriptor_one(path); ++i) {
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

std::string read_bytes(const fs::path& path, size_t max_bytes) {
  const auto limit = [&](size_t size) {
    if (size > max_bytes) refuse("it is larger than the limit of ", max_bytes >> 20, " MiB");
  };
  std::error_code error;
  if (fs::is_directory(path, error)) refuse("it is a directory, not a file");
  if (fs::is_regular_file(path, error)) limit(fs::file_size(path));
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot open it: ", std::generic_category().message(errno));
  std::string bytes;
  // In blocks, since a pipe has no size and may have no end.
  for (std::array<char, 1 << 16> block{}; file.read(block.data(), block.size()).gcount() > 0;) {
    limit(bytes.size() + file.gcount());
    bytes.append(block.data(), file.gcount());
  }
  if (file.bad()) refuse("cannot read it to its end");
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> read_text_file(const fs::path& path, size_t max_bytes) {
  return catching([&] { return to_utf8(read_bytes(path, max_bytes)); }, path.string());
}

bool is_standard_output(const fs::path& path) {
  return path == "-" || is_descriptor_one(follow_links(path));
}

void reserve_standard_output() {
  if (standard_output != STDOUT_FILENO) return;
  standard_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  if (is_standard_output(first) || is_standard_output(second)) {
    return is_standard_output(first) && is_standard_output(second);
  }
  std::error_code error;
  if (fs::is_character_file(first, error)) return false;
  if (fs::equivalent(first, second, error)) return true;
  const auto place = [&](const fs::path& path) {
    const fs::path absolute = fs::absolute(follow_links(path), error);
    const fs::path canonical = fs::weakly_canonical(absolute, error);
    return error ? absolute : canonical;
  };
  return place(first) == place(second);
}

void protect_file(const fs::path& path, std::string owner) {
  protected_files().push_back({path, std::move(owner)});
}

void release_file(const fs::path& path) {
  std::erase_if(protected_files(),
                [&](const ProtectedFile& file) { return is_same_file(file.path, path); });
}

void release_all_files() { protected_files().clear(); }

absl::Status check_unprotected(const fs::path& path) {
  for (const ProtectedFile& file : protected_files()) {
    if (!is_same_file(path, file.path)) continue;
    return absl::AlreadyExistsError(
        absl::StrCat("cannot write ", path.string(), ": ", file.owner, " names the same file."));
  }
  return absl::OkStatus();
}

absl::Status check_writable(const fs::path& path) {
  if (absl::Status status = check_unprotected(path); !status.ok()) return status;
  if (is_standard_output(path)) return absl::OkStatus();
  const int error = is_stream(path)
                        ? refusal(path)
                        : with_temporary(follow_links(path), [](const fs::path&) { return 0; });
  return error == 0 ? absl::OkStatus() : cannot_write(path, error);
}

absl::Status write_atomically(const fs::path& path, absl::FunctionRef<void(std::ostream&)> write) {
  if (absl::Status status = check_unprotected(path); !status.ok()) return status;
  if (is_standard_output(path)) return write_to_standard_output(write);
  const int error =
      is_stream(path) ? write_directly(path, write) : replace(follow_links(path), write);
  return error == 0 ? absl::OkStatus() : cannot_write(path, error);
}

}  // namespace cct
