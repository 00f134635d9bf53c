#include "checks/saved/model_file.h"

#include <caffe2/serialize/inline_container.h>

#include <fstream>

#include "base/python.h"
#include "base/text.h"
#include "checks/dynamo/dynamo.h"
#include "checks/saved/saved_model.h"

namespace cct {
namespace {

std::vector<std::string> records_in(const std::filesystem::path& path) try {
  return caffe2::serialize::PyTorchStreamReader(path.string()).getAllRecords();
} catch (const c10::Error&) {
  return {};
}

template <class Load>
SubjectPtr load_as(const char* kind, const std::filesystem::path& path, const Load& load) try {
  return load(path);
} catch (const std::exception& error) {
  TORCH_CHECK(false, path.string(), ": cannot load this ", kind, ": ", message_of(error));
}

}  // namespace

ModelFile kind_of_model_file(const std::filesystem::path& path) {
  TORCH_CHECK(std::filesystem::is_regular_file(path) && std::ifstream(path), path.string(),
              ": cannot open the file");
  const std::vector<std::string> records = records_in(path);
  const auto has = [&](std::string_view glob) {
    return std::ranges::any_of(records, [&](auto& name) { return matches_glob(glob, name); });
  };
  if (has("*aotinductor/*")) return ModelFile::Package;
  if (has("models/*.json")) return ModelFile::Exported;
  if (has("constants.pkl")) return ModelFile::TorchScript;
  TORCH_CHECK(has("data.pkl"), path.string(),
              ": not a TorchScript module, an AOTInductor package or an exported program, unless "
              "it is cut short");
  return ModelFile::Pickle;
}

SubjectPtr load_model_file(const std::filesystem::path& path) {
  const ModelFile kind = kind_of_model_file(path);
  TORCH_CHECK(kind != ModelFile::Pickle, path.string(),
              ": this is from torch.save, as a state_dict is, and holds no code to run. Save the "
              "model with torch.export.save, or call cct.verify on it in Python.");
  if (kind == ModelFile::Package) return load_as("AOTInductor package", path, load_package);
  if (kind == ModelFile::TorchScript) return load_as("TorchScript module", path, load_script);
  TORCH_CHECK(dynamo() != nullptr, path.string(),
              ": this is a program from torch.export.save, which only Python can load. Run it "
              "with: ",
              kPythonProgram, " verify");
  return load_as("exported program", path,
                 [](const auto& file) { return dynamo()->load_exported(file); });
}

}  // namespace cct
