#include "base/stack_trace.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <cpptrace/basic.hpp>
#include <fstream>
#include <mutex>
#include <span>
#include <utility>

#include "base/python.h"
#include "base/text.h"

namespace cct {
namespace {

constexpr size_t kDeepestStack = 256;
constexpr size_t kMostFrames = 12;
constexpr uintptr_t kFirstPythonFrame = uintptr_t{1} << 63;

thread_local const StackBase* stack_base = nullptr;

// Functions that only carry a call from its caller to its kernel.
constexpr auto kPlumbingFunctions = std::to_array<std::string_view>({
    "c10::",
    "std::",
    "__",
    "_start",
    "at::_ops::",
    "at::Tensor::",
    "at::TensorBase::",
    "at::wrapper_",
    "at::redispatch::",
    "at::functorch::Interpreter::",
    "at::functorch::dynamicLayer",
    "at::compositeimplicitautograd::",
    "at::native::item",
    "at::native::is_nonzero",
    "at::native::MathOpFallback",
    "at::native::conj_fallback",
    "at::native::conjugateFallback",
    "at::native::negationFallback",
    "torch::ADInplaceOrView::",
    "torch::autograd::Engine::",
    "torch::autograd::CppNode",
    "torch::autograd::call_function",
    "torch::autograd::grad",
    "torch::autograd::run_backward",
    "torch::autograd::Node::operator()",
    "torch::autograd::basicAutogradNotImplemented",
    "torch::autograd::autograd_fallback",
    "autograd_fallback",
    "cct::detail::",
    "pybind11::",
    "torch::stable::",
    "StableIValueBoxedKernel",
    "aoti_torch_",
    "torch_call_dispatcher",
});

// The same for functions inlined from headers, whose names may have lost their namespaces.
constexpr auto kPlumbingFolders =
    std::to_array<std::string_view>({"/ATen/ops/", "/ATen/core/", "/c10/", "/include/c++/",
                                     "/include/cct/", "/autograd/generated/variable_factories.h"});

// "ns::Type<int>::method" for "Result ns::Type<int>::method(int) const".
std::string function_name(std::string_view symbol) {
  const std::string name = absl::StrReplaceAll(symbol, {{"(anonymous namespace)::", ""}});
  size_t begin = 0;
  int depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '<') ++depth;
    if (name[i] == '>') --depth;
    if (depth != 0) continue;
    if (name[i] == ' ') begin = i + 1;
    if (name[i] == '(' && !std::string_view(name).substr(0, i).ends_with("operator")) {
      return name.substr(begin, i - begin);
    }
  }
  return name.substr(begin);
}

bool is_plumbing(const Frame& frame) {
  const std::string_view name = frame.function;
  // `at::add_out`, `torch::zeros`: inline functions that do nothing but call the dispatcher.
  for (const std::string_view space : {"at::", "torch::"}) {
    if (name.starts_with(space) && !absl::StrContains(name.substr(space.size()), "::")) return true;
  }
  return std::ranges::any_of(kPlumbingFunctions,
                             [&](std::string_view prefix) { return name.starts_with(prefix); }) ||
         std::ranges::any_of(kPlumbingFolders, [&](std::string_view folder) {
           return absl::StrContains(frame.file, folder);
         });
}

std::string source_line(const std::string& file, int line) {
  std::ifstream in(file);
  std::string text;
  for (int i = 0; i < line; ++i) {
    if (!std::getline(in, text)) return "";
  }
  return std::string(absl::StripAsciiWhitespace(text));
}

enum class Owner : uint8_t { kChecker, kLibTorch, kInterpreter, kUser };

struct Library {
  uintptr_t base = 0;
  std::string_view file{};
};

// `dladdr` would also look for the nearest symbol, which takes milliseconds in a large library.
Library library_of(uintptr_t address) {
  std::pair<uintptr_t, Library> query(address, {.base = UINTPTR_MAX});
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        auto& [wanted, found] = *static_cast<decltype(query)*>(data);
        for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD) continue;
          if (wanted - info->dlpi_addr - segment.p_vaddr >= segment.p_memsz) continue;
          found = {info->dlpi_addr, info->dlpi_name};
          return 1;
        }
        return 0;
      },
      &query);
  return query.second;
}

Library library_of(const void* address) { return library_of(reinterpret_cast<uintptr_t>(address)); }

bool is_interpreter(const Library& library) {
  if (library.file.ends_with("/libtriton.so")) return true;  // It loads and stores for a kernel.
  return python() != nullptr && std::ranges::any_of(python()->binaries(), [&](const void* inside) {
           return library_of(inside).base == library.base;
         });
}

Owner owner_of(uintptr_t address) {
  if (address >= kFirstPythonFrame) return Owner::kUser;
  static const uintptr_t checker = library_of(&kDeepestStack).base;
  thread_local absl::flat_hash_map<uintptr_t, Owner> known;
  const auto [found, is_new] = known.try_emplace(address, Owner::kUser);
  if (!is_new) return found->second;
  const Library library = library_of(address);
  const std::string_view file = library.file;
  if (library.base == checker) found->second = Owner::kChecker;
  if (is_interpreter(library)) found->second = Owner::kInterpreter;
  if (matches_any("libtorch_cpu.*,libtorch_cuda.*,libc10.*", file.substr(file.rfind('/') + 1))) {
    found->second = Owner::kLibTorch;
  }
  return found->second;
}

// The frames at one address, inlined ones first. None within the checker or the interpreter.
std::vector<Frame> symbolize(uintptr_t address) {
  if (is_in_checker(address) || is_in_interpreter(address)) return {};
  // A worker that outgrows its memory is often stopped in there, a dozen frames below the cause.
  if (absl::StrContains(library_of(address).file, "/libjemalloc.")) return {};
  std::vector<Frame> frames;
  for (const cpptrace::stacktrace_frame& found : cpptrace::raw_trace{{address}}.resolve()) {
    Frame frame{.function = function_name(found.symbol)};
    if (frame.function.empty()) frame.function = "(unnamed, in " + found.filename + ")";
    if (found.line.has_value()) {
      frame.file = found.filename;
      frame.line = static_cast<int>(found.line.value());
    }
    if (frame.line > 0 && !is_plumbing(frame)) frame.source = source_line(frame.file, frame.line);
    frames.push_back(std::move(frame));
  }
  return frames;
}

struct KnownFrames {
  std::mutex mutex;
  absl::node_hash_map<uintptr_t, std::vector<Frame>> by_address;
  absl::flat_hash_map<std::tuple<std::string, std::string, int>, uintptr_t> of_python;
};

KnownFrames& known_frames() {
  static auto* const known = new KnownFrames();
  return *known;
}

const std::vector<Frame>& frames_at(uintptr_t address) {
  KnownFrames& known = known_frames();
  const std::scoped_lock lock(known.mutex);
  const auto [found, is_new] = known.by_address.try_emplace(address);
  if (is_new) found->second = symbolize(address);
  return found->second;
}

uintptr_t number_of(const Frame& frame) {
  KnownFrames& known = known_frames();
  const std::scoped_lock lock(known.mutex);
  const auto [found, is_new] = known.of_python.try_emplace(
      {frame.function, frame.file, frame.line}, kFirstPythonFrame + known.of_python.size());
  if (is_new) known.by_address[found->second] = {frame};
  return found->second;
}

}  // namespace

StackBase::StackBase() : outer_(std::exchange(stack_base, this)) {}

StackBase::~StackBase() { stack_base = outer_; }

size_t capture_stack(uintptr_t* out, size_t capacity) {
  struct Walk {
    std::span<uintptr_t> addresses;
    size_t size = 0;
    bool below_base = false;  // False at first in a signal handler that has a stack of its own.
  } walk{{out, capacity}};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        Walk& walk = *static_cast<Walk*>(argument);
        const bool below_base = _Unwind_GetCFA(context) <= reinterpret_cast<uintptr_t>(stack_base);
        int is_exact = 0;
        const uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
        if (address == 0 || walk.size == walk.addresses.size() ||
            (walk.below_base && !below_base)) {
          return _URC_END_OF_STACK;
        }
        walk.below_base = below_base;
        walk.addresses[walk.size++] = is_exact != 0 ? address : address - 1;
        return _URC_NO_REASON;
      },
      &walk);
  return walk.size;
}

RawStack capture_stack() {
  RawStack stack(kDeepestStack);
  stack.resize(capture_stack(stack.data(), stack.size()));
  return python() == nullptr ? stack : interleave(stack, python()->frames());
}

RawStack interleave(const RawStack& native, const PythonFrames& runs) {
  RawStack stack;
  auto next = runs.begin();
  const auto add_run = [&] {
    std::ranges::transform(*next++, std::back_inserter(stack), number_of);
  };
  for (size_t i = 0; i < native.size(); ++i) {
    stack.push_back(native[i]);
    const bool ends_run = is_in_interpreter(native[i]) &&
                          (i + 1 == native.size() || !is_in_interpreter(native[i + 1]));
    if (ends_run && next != runs.end()) add_run();
  }
  while (next != runs.end()) add_run();
  return stack;
}

bool is_in_checker(uintptr_t address) { return owner_of(address) == Owner::kChecker; }

bool is_in_interpreter(uintptr_t address) { return owner_of(address) == Owner::kInterpreter; }

bool is_in_users_code(uintptr_t address) { return owner_of(address) == Owner::kUser; }

bool stack_has_function(const RawStack& stack, std::string_view part) {
  return std::ranges::any_of(stack, [&](uintptr_t address) {
    return std::ranges::any_of(frames_at(address), [&](const Frame& frame) {
      return absl::StrContains(frame.function, part);
    });
  });
}

std::vector<Frame> resolve_stack(const RawStack& stack) {
  std::vector<Frame> frames;
  bool left_the_call = false;
  for (const uintptr_t address : stack) {
    for (const Frame& frame : frames_at(address)) {
      const std::string_view name = frame.function;
      left_the_call = left_the_call || (name.starts_with("at::_ops::") && name.ends_with("::call"));
      // The offending call's own autograd kernel is plumbing. Another's holds a forward formula.
      const bool is_own_kernel =
          !left_the_call && name.starts_with("torch::autograd::VariableType");
      if (is_own_kernel || is_plumbing(frame)) continue;
      frames.push_back(frame);
      if (frames.size() == kMostFrames) return frames;
    }
  }
  return frames;
}

}  // namespace cct
