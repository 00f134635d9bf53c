#pragma once

#include <cct/subject.h>

#include <filesystem>

namespace cct {

// A model's arguments from a file: one of `save_tensors`, or a tensor, tuple or list of
// `torch.save`. Throws, naming the file.
Stack load_arguments(const std::filesystem::path& path);

}  // namespace cct
