#include "python/dynamo.h"

#include "checks/dynamo/dynamo.h"
#include "python/callable.h"
#include "python/calls.h"

namespace cct {
namespace {

namespace py = pybind11;

using Words = std::vector<std::string>;

Tensors call_compiled(const py::object& compiled, const Tensors& inputs) {
  const py::object returned = compiled(inputs);
  if (py::isinstance<py::str>(returned)) throw Unsupported(returned.cast<std::string>());
  Tensors outputs;
  for (const py::handle output : returned) {
    outputs.push_back(output.is_none() ? at::Tensor() : output.cast<at::Tensor>());
  }
  return outputs;
}

Captured captured_by(const py::object& probe) {
  Captured captured{.backend = probe.attr("backend").cast<std::string>()};
  for (const py::handle node : probe.attr("nodes")) {
    FxNode& added = captured.nodes.emplace_back(node.attr("op").cast<std::string>(),
                                                node.attr("text").cast<std::string>());
    for (const py::handle frame : node.attr("frames")) added.frames.push_back(frame_from(frame));
  }
  return captured;
}

class PythonDynamo final : public DynamoApi {
 public:
  Words backends() const override {
    return with_gil([] { return helper("cct._compile", "backends")().cast<Words>(); });
  }

  void warm_up(const std::string& backend) const override {
    with_gil([&] { helper("cct._compile", "warm_up")(backend); });
  }

  Words definition_of(const std::string& backend) const override {
    return with_gil([&] { return helper("cct._compile", "definition_of")(backend).cast<Words>(); });
  }

  Executable compile(const Transcript& transcript, const Compiling& compiling) const override {
    const Held compiled = with_gil([&] {
      py::dict constants;
      for (const auto& [name, tensor] : transcript.constants) constants[py::str(name)] = tensor;
      return hold(helper("cct._compile", "compile_transcript")(
          transcript.source, constants, compiling.backend, compiling.dynamic));
    });
    return [compiled](const Tensors& inputs) {
      return with_gil([&] { return call_compiled(*compiled, inputs); });
    };
  }

  Captured probe(const Reach& reach, Body body) const override {
    const Held probe = with_gil([&] {
      return hold(helper("cct._probe", "Probe")(static_cast<int>(reach.stage), reach.nodes));
    });
    const auto has_graph = [&] {
      return with_gil([&] { return py::len(probe->attr("backend")) > 0; });
    };
    run_then_close(probe, [&] { body(has_graph); });
    return with_gil([&] { return captured_by(*probe); });
  }

  void uncompiled(c10::function_ref<void()> body) const override {
    run_then_close(with_gil([] { return hold(helper("cct._probe", "turn_off")()); }), body);
  }

  SubjectPtr load_exported(const std::filesystem::path& path) const override {
    return with_gil([&] {
      return case_of_callable(helper("cct._sides", "load_exported")(py::bytes(path.string())))
          .subject;
    });
  }
};

}  // namespace

void attach_dynamo() {
  static const PythonDynamo implementation;
  set_dynamo(implementation);
}

}  // namespace cct
