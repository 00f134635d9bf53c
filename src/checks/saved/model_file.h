#pragma once

#include <cct/subject.h>

#include <filesystem>

namespace cct {

// What wrote a file, by what it holds and not by its name.
enum class ModelFile : uint8_t { TorchScript, Package, Exported, Pickle };

// Throws, naming the file, if it is none of them.
ModelFile kind_of_model_file(const std::filesystem::path& path);

// Throws, naming the file and what it is, if this process cannot run it.
SubjectPtr load_model_file(const std::filesystem::path& path);

}  // namespace cct
