#include "run/libraries.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <c10/util/Type.h>
#include <cct/registry.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/python.h"
#include "base/refusal.h"
#include "base/text.h"
#include "subject/operators.h"

namespace cct {
namespace {

std::set<std::string>& added_operators() {
  static std::set<std::string> operators;
  return operators;
}

std::set<std::string>& added_entries() {
  static std::set<std::string> entries;
  return entries;
}

// By operator: the Python package that its library is a part of.
std::map<std::string, std::string>& python_packages() {
  static std::map<std::string, std::string> packages;
  return packages;
}

// Runs `add`, and notes the entries that it registers. Returns the operators that it does.
std::vector<std::string> note_additions(const std::function<void()>& add) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  const std::vector<c10::OperatorName> names = dispatcher.getAllOpNames();
  const absl::flat_hash_set<c10::OperatorName, std::hash<c10::OperatorName>> before(names.begin(),
                                                                                    names.end());
  const std::deque<OpInfo>& entries = Registry::global().entries();
  const size_t entries_before = entries.size();
  add();
  std::vector<std::string> operators;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (!before.contains(name) && dispatcher.findSchema(name))
      operators.push_back(c10::toString(name));
  }
  for (size_t i = entries_before; i < entries.size(); ++i) added_entries().insert(entries[i].name);
  return operators;
}

// "torchvision" for a file in that package. Empty for one in none.
std::string python_package_of(const std::string& path) {
  std::string package;
  std::error_code error;
  for (std::filesystem::path folder =
           std::filesystem::absolute(path).lexically_normal().parent_path();
       folder.has_relative_path() && std::filesystem::exists(folder / "__init__.py", error);
       folder = folder.parent_path()) {
    package = folder.filename();
  }
  return package;
}

std::string command_to_load(const std::string& path) {
  const std::string package = python_package_of(path);
  return package.empty() ? absl::StrCat(kPythonProgram, " check --load ", shell_quote(path))
                         : command_to_import(package);
}

std::string rebuild_advice() {
  return absl::StrCat("Rebuild it against LibTorch ", torch_version(),
                      " with the C++11 ABI, as this cct is, or build cct against its LibTorch.");
}

// Turns a death in a library's static initializers into a message.
class LoadingScope {
 public:
  explicit LoadingScope(const std::string& path) {
    prefix = absl::StrCat("cct: cannot load ", path, ": ");
    crashed = absl::StrCat("it crashed while loading, as one built against another LibTorch may. ",
                           rebuild_advice());
    outer_terminate_ = std::set_terminate(on_terminate);
    for (size_t i = 0; i < kSignals.size(); ++i) {
      outer_handlers_[i] = std::signal(kSignals[i], [](int /*signal*/) { die(crashed); });
    }
  }
  LoadingScope(const LoadingScope&) = delete;
  LoadingScope& operator=(const LoadingScope&) = delete;
  ~LoadingScope() {
    std::set_terminate(outer_terminate_);
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], outer_handlers_[i]);
  }

  [[noreturn]] static void on_terminate() {
    try {
      if (std::current_exception()) throw;
    } catch (const std::exception& error) {
      die("it threw while loading: " + message_of(error));
    } catch (...) {
      die("it threw while loading.");
    }
    die(crashed);
  }

 private:
  static constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGILL, SIGABRT};

  [[noreturn]] static void die(std::string_view cause) {
    for (const std::string_view part : {std::string_view(prefix), cause, std::string_view("\n")}) {
      if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
    }
    _exit(2);
  }

  static inline std::string prefix;
  static inline std::string crashed;
  std::terminate_handler outer_terminate_;
  std::array<void (*)(int), kSignals.size()> outer_handlers_{};
};

std::string explain_missing_symbol(const std::string& mangled) {
  const std::string symbol = c10::demangle(mangled.c_str());
  if (absl::StrContains(symbol, "cct::")) {
    return absl::StrCat("it was built against another version of cct: it needs ", symbol, ".");
  }
  for (const std::string_view torch_prefix :
       {"c10::", "at::", "torch::", "caffe2::", "aoti_torch"}) {
    if (absl::StrContains(symbol, torch_prefix)) {
      return absl::StrCat("it was built against another LibTorch or C++ ABI: it needs ", symbol,
                          ", which is not here. ", rebuild_advice());
    }
  }
  return absl::StrCat("nothing defines ", symbol,
                      ". Link it to the library that does, or give that to --load first.");
}

std::string explain(const std::string& path, const std::string& error) {
  if (python() == nullptr &&
      matches_any("*undefined symbol: Py*,*undefined symbol: _Py*,*undefined symbol: *pybind11*,"
                  "libtorch_python.so*,libpython*",
                  error)) {
    return "it is a Python extension. Check it with: " + command_to_load(path);
  }
  constexpr std::string_view kUndefined = "undefined symbol: ";
  if (const size_t at = error.find(kUndefined); at != std::string::npos) {
    const std::string rest = error.substr(at + kUndefined.size());
    return explain_missing_symbol(rest.substr(0, rest.find(',')));
  }
  if (absl::StrContains(error, "GLIBCXX_") || absl::StrContains(error, "CXXABI_")) {
    return absl::StrCat("it was built for a newer C++ ABI than cct's: ", error);
  }
  if (absl::StrContains(error, "cannot open shared object")) {
    const bool is_torch = error.starts_with("libtorch") || error.starts_with("libc10");
    return absl::StrCat(is_torch ? "it was built against another LibTorch, and " : "",
                        "a library that it needs is missing: ", error,
                        is_torch ? ". " + rebuild_advice() : "");
  }
  return absl::StrCat("it is not a shared library for this machine: ", error);
}

// The value of an entry in a loaded library's dynamic section, or 0.
ElfW(Addr) dynamic_value(const link_map& library, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_ptr;
  }
  return 0;
}

template <class Element>
const Element* dynamic_table(const link_map& library, ElfW(Sxword) tag) {
  const ElfW(Addr) address = dynamic_value(library, tag);
  if (address == 0 || address < library.l_addr) return nullptr;  // Some loaders do not relocate it.
  return reinterpret_cast<const Element*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The folders in which the library looks for those that it needs.
std::vector<std::string> run_path(const link_map& library) {
  const char* strings = dynamic_table<char>(library, DT_STRTAB);
  const size_t offset =
      std::max(dynamic_value(library, DT_RUNPATH), dynamic_value(library, DT_RPATH));
  if (strings == nullptr || offset == 0) return {};
  return absl::StrSplit(strings + offset, ':');
}

// One that keeps to LibTorch's stable ABI needs only functions of C.
bool needs_torchs_cpp(const link_map& library) {
  const char* strings = dynamic_table<char>(library, DT_STRTAB);
  const auto* symbols = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB);
  const auto* hash = dynamic_table<uint32_t>(library, DT_HASH);
  if (hash == nullptr) hash = dynamic_table<uint32_t>(library, DT_GNU_HASH);
  if (strings == nullptr || symbols == nullptr || hash == nullptr) return true;
  // In either kind of table, the undefined symbols are among this many.
  return std::any_of(symbols, symbols + hash[1], [&](const ElfW(Sym) & symbol) {
    return symbol.st_shndx == SHN_UNDEF &&
           matches_any("_ZN3c10*,_ZNK3c10*,_ZN2at*,_ZNK2at*,_ZN5torch*", strings + symbol.st_name);
  });
}

// "2.8" for the LibTorch on the library's run path, which it does not get, since ours is loaded.
// Empty if that cannot be told.
std::string linked_torch_version(const link_map& library) {
  for (const std::string& folder : run_path(library)) {
    std::error_code error;
    if (!std::filesystem::exists(folder + "/libc10.so", error)) continue;
    std::ifstream header(folder + "/../include/torch/headeronly/version.h");
    if (!header) header.open(folder + "/../include/torch/csrc/api/include/torch/version.h");
    std::map<std::string, std::string> macros;
    for (std::string line; std::getline(header, line);) {
      const std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
      if (words.size() == 3 && words[0] == "#define") macros[words[1]] = words[2];
    }
    if (!macros.contains("TORCH_VERSION_MINOR")) return "";
    return macros["TORCH_VERSION_MAJOR"] + "." + macros["TORCH_VERSION_MINOR"];
  }
  return "";
}

// An exception must not leave `dlopen` half done. The pointer hides the function's promise not to
// throw, on which the compiler would drop the call to `std::terminate`.
void* open_library(const std::string& path) noexcept {
  void* (*volatile open)(const char*, int) = dlopen;
  return open(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
}

// Throws, with the cause.
void load_or_refuse(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) refuse("there is no such file.");
  if (!std::filesystem::is_regular_file(path, error)) refuse("it is not a file.");
  // An instrumented library calls our hooks, which Python has loaded for itself alone.
  if (Dl_info own;
      python() != nullptr && dladdr(reinterpret_cast<void*>(&open_library), &own) != 0) {
    dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  const LoadingScope scope(path);
  void* library = open_library(std::filesystem::absolute(path));
  if (library == nullptr) refuse(explain(path, dlerror()));
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) refuse(dlerror());
  const std::string version = linked_torch_version(*map);
  if (!version.empty() && !torch_version_within(version, version) && needs_torchs_cpp(*map)) {
    refuse("it was built against LibTorch ", version,
           ", whose C++ types may be laid out otherwise. ", rebuild_advice());
  }
}

}  // namespace

absl::Status load_library(const std::string& path) {
  const auto operators =
      catching([&] { return note_additions([&] { load_or_refuse(path); }); }, "cannot load ", path);
  if (!operators.ok()) return operators.status();
  added_operators().insert(operators->begin(), operators->end());
  if (const std::string package = python_package_of(path); !package.empty()) {
    for (const std::string& op : *operators) python_packages()[op] = package;
  }
  return absl::OkStatus();
}

absl::Status import_module(const std::string& module) {
  if (python() == nullptr) {
    return absl::InvalidArgumentError("this program has no Python. Run: " +
                                      command_to_import(module));
  }
  const auto import = [&] {
    for (std::string& op : python()->import(module)) added_operators().insert(std::move(op));
  };
  return catching([&] { return note_additions(import); }, "cannot import ", module).status();
}

std::string python_command_for(const std::string& op) {
  const std::string module =
      python_packages().contains(op) ? python_packages().at(op) : python_module_of(op);
  return is_users(op) && lacks_module(module) ? command_to_import(module) : "";
}

const std::set<std::string>& loaded_entries() { return added_entries(); }

const std::set<std::string>& loaded_operators() { return added_operators(); }

}  // namespace cct
