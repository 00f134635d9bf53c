#include <c10/util/Exception.h>

#include <cstdint>

#include "sample/case_file.h"

// Any bytes are read without a crash, and a case that reads is written as a line that reads.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr int64_t kFewElements = 4096;
  const cct::CaseList list = cct::read_case_text("fuzz", std::string(data, data + size));
  TORCH_INTERNAL_ASSERT(!list.records.empty() || !list.errors.empty());
  for (const cct::CaseRecord& record : list.records) {
    const auto decoded = cct::decode_case(record, /*seed=*/0, kFewElements);
    if (!decoded.ok()) continue;
    const auto line = cct::encode_case(*decoded);
    if (!line.ok()) continue;
    const cct::CaseList again = cct::read_case_text("again", *line);
    TORCH_INTERNAL_ASSERT(again.records.size() == 1 && again.errors.empty(), *line);
    const auto copy = cct::decode_case(again.records[0], /*seed=*/0);
    TORCH_INTERNAL_ASSERT(copy.ok(), copy.status().message(), " in ", *line);
  }
  return 0;
}
