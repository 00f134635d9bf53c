#pragma once

#include <c10/util/FunctionRef.h>
#include <cct/compiler.h>
#include <cct/result.h>

#include <filesystem>
#include <optional>

#include "checks/dynamo/transcript.h"
#include "checks/reference/compared_model.h"

// What the checks ask of torch.compile and torch.export. src/python implements it.
namespace cct {

// The arguments of torch.compile.
struct Compiling {
  std::string backend{};
  bool dynamic = false;
};

// How much of torch.compile takes part in a run. Eager does the rest.
struct Reach {
  enum class Stage : uint8_t { Nothing, Dynamo, AotAutograd, Backend };

  Stage stage = Stage::Backend;
  std::optional<size_t> nodes{};  // Only so many are compiled, counted through all the graphs.

  auto operator<=>(const Reach&) const = default;
};

// One call in a graph of Dynamo's.
struct FxNode {
  std::string op{};    // "torch.sin" or "aten::sin"
  std::string text{};  // "sin_1 = torch.sin(x)"
  std::vector<Frame> frames{};
};

// What Dynamo handed to a backend during a run.
struct Captured {
  std::string backend{};  // Empty if it handed over nothing.
  std::vector<FxNode> nodes{};
};

// A subject that is written in Python, so that Dynamo reads its own code.
class PythonSubject : public ComparedModel {
 public:
  bool is_python() const final { return true; }
  void without_compiling(c10::function_ref<void()> body) const final;

  // Either side of a comparison: as it is, or under torch.compile.
  virtual SubjectPtr side(const std::optional<Compiling>& compiling) const = 0;

  // Whether it is a module of torch.nn with nothing of the user's in it.
  virtual bool is_pytorchs() const = 0;

  // Whether it is a graph that was traced for some sizes and dtypes, as an exported program is.
  virtual bool is_specialized() const = 0;

  // Whether it is what torch.compile returned.
  virtual bool is_compiled() const = 0;

  // The type of a tensor subclass that a call has returned with a history. Empty if there is none.
  virtual std::string subclass_with_history() const = 0;

  // The arguments that it came with.
  virtual Sample example() const = 0;
};

class DynamoApi {
 public:
  virtual ~DynamoApi() = default;

  virtual std::vector<std::string> backends() const = 0;

  // Does the slow part of a first compilation, so that no worker has to. Starts no thread and no
  // device. Throws if the backend cannot work here.
  virtual void warm_up(const std::string& backend) const = 0;

  // The statements that give a script the backend, as BACKEND.
  virtual std::vector<std::string> definition_of(const std::string& backend) const = 0;

  // The result throws `Unsupported` if Dynamo cannot capture it whole.
  virtual Executable compile(const Transcript& transcript, const Compiling& compiling) const = 0;

  // Runs `body`, in which whatever is under torch.compile is compiled afresh, and only so far.
  // It is told whether Dynamo has captured a graph yet.
  using Body = c10::function_ref<void(const std::function<bool()>& has_graph)>;
  virtual Captured probe(const Reach& reach, Body body) const = 0;

  // Runs `body` with torch.compile turned off, and leaves what is compiled as it is.
  virtual void uncompiled(c10::function_ref<void()> body) const = 0;

  // A file of torch.export.save.
  virtual SubjectPtr load_exported(const std::filesystem::path& path) const = 0;
};

// Null in a process that has no Python.
const DynamoApi* dynamo();
void set_dynamo(const DynamoApi& implementation);

}  // namespace cct
