#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "sample/json_reader.h"
#include "sample/utf8.h"

namespace cct {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  size_t unit_bytes = 2;
  bool big_endian = false;
};

// JSON starts with an ASCII character, so without a byte order mark the zero bytes tell.
std::optional<WideEncoding> detect_wide_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const bool little = bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0);
  if (little) return WideEncoding{.unit_bytes = bytes.substr(2, 2) == "\0\0"sv ? 4U : 2U};
  if (bytes.starts_with("\0\0"sv)) return WideEncoding{.unit_bytes = 4, .big_endian = true};
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == 0) return WideEncoding{.big_endian = true};
  return std::nullopt;
}

char32_t take_unit(std::string_view& bytes, WideEncoding encoding) {
  char32_t unit = 0;
  for (size_t i = 0; i < encoding.unit_bytes; ++i) {
    const size_t index = encoding.big_endian ? i : encoding.unit_bytes - 1 - i;
    unit = (unit << 8) | static_cast<unsigned char>(bytes[index]);
  }
  bytes.remove_prefix(encoding.unit_bytes);
  return unit;
}

absl::StatusOr<std::string> narrow(std::string_view bytes, WideEncoding encoding) {
  const auto invalid = [&] {
    return absl::InvalidArgumentError(absl::StrCat("it starts like UTF-", encoding.unit_bytes * 8,
                                                   " text, but is not. Save it as UTF-8"));
  };
  if (bytes.size() % encoding.unit_bytes != 0) return invalid();
  std::string text;
  text.reserve(bytes.size() / encoding.unit_bytes);
  while (!bytes.empty()) {
    char32_t code = take_unit(bytes, encoding);
    if (is_high_surrogate(code) && !bytes.empty()) {
      code = join_surrogates(code, take_unit(bytes, encoding));
    }
    if (!append_utf8(code, text)) return invalid();
  }
  return text;
}

absl::StatusOr<std::string> read_bytes(const std::filesystem::path& path) {
  const auto too_large = [] {
    return absl::InvalidArgumentError(
        absl::StrCat("it is larger than the limit of ", kMaxFileBytes >> 20, " MiB"));
  };
  std::error_code no_size;  // A pipe has none.
  if (std::filesystem::is_directory(path, no_size)) {
    return absl::InvalidArgumentError("it is a directory, not a file");
  }
  const uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size && size > kMaxFileBytes) return too_large();

  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return absl::NotFoundError("cannot open it: " + std::generic_category().message(errno));
  }
  std::string bytes;
  if (!no_size) bytes.reserve(size);
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    const auto count = static_cast<size_t>(file.gcount());
    if (bytes.size() + count > kMaxFileBytes) return too_large();
    bytes.append(block.data(), count);
  }
  if (file.bad()) return absl::DataLossError("cannot read it to its end");
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> to_utf8(std::string bytes) {
  if (const auto encoding = detect_wide_encoding(bytes)) {
    auto text = narrow(bytes, *encoding);
    if (!text.ok()) return text;
    bytes = *std::move(text);
  }
  if (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  return bytes;
}

absl::StatusOr<std::string> read_text_file(const std::filesystem::path& path) {
  auto text = read_bytes(path);
  if (text.ok()) text = to_utf8(*std::move(text));
  if (!text.ok()) return with_context(path.string(), text.status());
  return text;
}

}  // namespace cct
