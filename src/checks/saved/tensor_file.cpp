#include "checks/saved/tensor_file.h"

#include <cct/stages.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>
#include <iterator>

#include "base/files.h"
#include "base/refusal.h"
#include "base/text.h"

// A file is what `torch.save` makes of ("cct tensors", version, ((name, tensor), ...)). It has only
// tuples, because LibTorch pickles lists and dicts with tags that `torch.load` refuses by default.
namespace cct {
namespace {

constexpr std::string_view kTensorFileTag = "cct tensors";
constexpr int64_t kTensorFileVersion = 1;

c10::IValue read_pickle(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  TORCH_CHECK(in && !std::filesystem::is_directory(path), path.string(), ": cannot open the file");
  const std::vector<char> bytes{std::istreambuf_iterator<char>(in), {}};
  const absl::StatusOr<c10::IValue> value =
      catching([&] { return torch::jit::pickle_load(bytes); });
  TORCH_CHECK(value.ok(), path.string(), ": not a file of tensors: ", value.status().message());
  return *value;
}

c10::ArrayRef<c10::IValue> tuple_items(const c10::IValue& value) {
  if (!value.isTuple()) return {};
  return value.toTupleRef().elements().asArrayRef();
}

bool is_tensor_file(const c10::IValue& content) {
  const c10::ArrayRef<c10::IValue> items = tuple_items(content);
  return items.size() >= 2 && items[0].isString() && items[0].toStringRef() == kTensorFileTag &&
         items[1].isInt();
}

std::vector<NamedTensor> tensors_in(const c10::IValue& content, const std::string& file) {
  TORCH_CHECK(is_tensor_file(content), file, ": not a file of named tensors");
  const c10::ArrayRef<c10::IValue> items = tuple_items(content);
  TORCH_CHECK(items[1].toInt() <= kTensorFileVersion, file, ": has format ", items[1].toInt(),
              ", and this cct reads only up to ", kTensorFileVersion);
  TORCH_CHECK(items.size() == 3 && items[2].isTuple(), file, ": has no tuple of tensors");
  std::vector<NamedTensor> tensors;
  for (const c10::IValue& item : tuple_items(items[2])) {
    const c10::ArrayRef<c10::IValue> pair = tuple_items(item);
    TORCH_CHECK(pair.size() == 2 && pair[0].isString() && pair[1].isTensor(), file, ": item ",
                tensors.size(), " is not a name and a tensor");
    tensors.push_back({pair[0].toStringRef(), pair[1].toTensor()});
  }
  return tensors;
}

}  // namespace

void save_tensors(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors) {
  Stack pairs;
  for (const auto& [name, tensor] : tensors) {
    TORCH_CHECK(tensor.defined(), path.string(), ": the tensor '", name, "' is undefined");
    // A view would bring all of its base's storage.
    pairs.emplace_back(c10::ivalue::Tuple::create(name, tensor.detach().cpu().clone()));
  }
  const std::vector<char> bytes = torch::jit::pickle_save(c10::ivalue::Tuple::create(
      std::string(kTensorFileTag), kTensorFileVersion, c10::ivalue::Tuple::create(pairs)));
  const absl::Status status = write_atomically(path, [&](std::ostream& out) {
    out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  });
  TORCH_CHECK(status.ok(), status.message());
}

std::vector<NamedTensor> load_tensors(const std::filesystem::path& path) {
  return tensors_in(read_pickle(path), path.string());
}

Stack load_arguments(const std::filesystem::path& path) {
  const c10::IValue content = read_pickle(path);
  if (is_tensor_file(content)) {
    Stack arguments;
    for (const NamedTensor& item : tensors_in(content, path.string())) {
      arguments.emplace_back(item.tensor);
    }
    return arguments;
  }
  if (content.isTuple()) return tuple_items(content).vec();
  if (content.isList()) return content.toListRef().vec();
  TORCH_CHECK(content.isTensor(), path.string(), ": holds a ", content.tagKind(),
              ", and not a tensor, or a tuple or list of arguments");
  return {content};
}

}  // namespace cct
