// cct._native. Reports pass as JSON, and options as the texts of their flags.
#include <absl/cleanup/cleanup.h>
#include <cct/record.h>
#include <unistd.h>

#include <csignal>
#include <forward_list>
#include <sstream>

#include "base/torch_errors.h"
#include "checks/compiled/compilers.h"
#include "checks/dynamo/dynamo.h"
#include "checks/saved/model_file.h"
#include "cli/program.h"
#include "exec/device.h"
#include "exec/kept_tensors.h"
#include "exec/quiet.h"
#include "exec/triton.h"
#include "intercept/keys.h"
#include "pipeline/checking.h"
#include "pipeline/progress.h"
#include "pipeline/verifying.h"
#include "python/callable.h"
#include "python/calls.h"
#include "python/classes.h"
#include "python/dynamo.h"
#include "python/interpreter.h"
#include "report/json.h"
#include "report/summary.h"
#include "run/trials.h"
#include "subject/checks.h"
#include "subject/codec.h"
#include "subject/operators.h"
#include "subject/settings.h"
#include "subject/slots.h"
#include "wrapper/referee.h"

namespace cct {
namespace {

namespace py = pybind11;

using Words = std::vector<std::string>;
using Keywords = std::map<std::string, Words>;
using Command = c10::function_ref<Report(const Arguments&)>;

// Python loads and imports in its own way.
std::vector<Flag> keyword_flags(std::vector<Flag> all = check_flags()) {
  std::erase_if(all, [](const Flag& flag) {
    return flag.name == flags::kLoad.name || flag.name == flags::kImport.name;
  });
  return all;
}

Arguments read_keywords(const Keywords& keywords,
                        const std::vector<Flag>& table = keyword_flags()) {
  Arguments arguments{.prefix = ""};
  const auto spelling = [&](const Flag& flag) { return arguments.spell(flag.name); };
  for (const auto& [name, values] : keywords) {
    const auto flag = std::ranges::find(table, name, spelling);
    if (flag == table.end()) {
      refuse("there is no option '", name, "'.", did_you_mean(name, names_of(table, spelling)));
    }
    if (flag->times == Times::Once && values.size() != 1) refuse(name, " takes one value.");
    const bool is_true = values == Words{"True"};
    if (flag->value_name.empty() != is_true && (!is_true || flag->implied.empty())) {
      refuse(name, " takes ", is_true ? "its " + flag->value_name : "True or False", ".");
    }
    arguments.given[flag->name] =
        is_true ? Words{flag->value_name.empty() ? "true" : flag->implied} : values;
  }
  return arguments;
}

// Python's users compile with torch.compile, so a pass under TorchScript would mislead them.
Arguments with_inductor_by_default(Arguments arguments) {
  const auto checks = require(find_checks(arguments.all(flags::kChecks)));
  if (std::ranges::any_of(checks,
                          [](const Check* check) { return reads_flag(*check, {"compiler"}); })) {
    arguments.given.try_emplace("compiler", Words{"inductor"});
  }
  return arguments;
}

std::string json_of(const Report& report) {
  std::ostringstream out;
  write_json(report, out);
  return std::move(out).str();
}

// Shows on a terminal that a long run is going on. The caller takes the report.
class Caller final : public Audience {
 public:
  explicit Caller(const Arguments& arguments) : Audience(arguments) {
    if (is_terminal(STDERR_FILENO) && !arguments.has(flags::kTrace) &&
        !read_pool_options(arguments).in_process) {
      progress_.emplace(Progress::Style::Redrawn, /*patience=*/std::chrono::seconds(1));
    }
  }

  std::ostream& out() override {
    if (progress_) progress_->erase();
    return Audience::out();
  }

  void show_progress(size_t /*done*/, size_t /*total*/, std::string_view running) override {
    if (!running.empty()) show_progress([&] { return absl::StrCat("checking ", running); });
  }

  void show_progress(const std::function<std::string()>& describe) override {
    if (progress_) progress_->draw([&] { return "cct: " + describe(); });
  }

 private:
  std::optional<Progress> progress_;
};

// Ends the workers at SIGINT or SIGTERM, and then gives the signal to Python.
Report run_in_workers(const Arguments& arguments, Command command) {
  int signal = 0;
  const absl::Cleanup pass_on = [&] {
    if (signal != 0) std::raise(signal);
  };
  const InterruptScope scope;
  const absl::Cleanup note = [&] { signal = InterruptScope::signal(); };
  return command(arguments);
}

// `cases` are those whose subjects may reach the caller's own tensors.
std::string run_command(const Arguments& arguments, const std::vector<Case>& cases,
                        Command command) {
  const py::gil_scoped_release for_autograd;
  {
    const Referee installed_once_for_all_workers;
  }
  if (!read_pool_options(arguments).in_process) return json_of(run_in_workers(arguments, command));
  // The last is put back first, since it may have been copied after the one before had written it.
  std::forward_list<KeptTensors> kept;
  for (const Case& each : cases) {
    const auto* written = dynamic_cast<const PythonSubject*>(each.subject.get());
    if (written == nullptr) continue;
    const auto keep = [&] { kept.emplace_front(*written, each.sample); };
    cases.size() > 1 ? written->without_compiling(keep) : keep();
  }
  return json_of(command(arguments));
}

// A reference is for its own check, whichever others are named.
std::string run(const Keywords& keywords, Words patterns, const InHand& given) {
  Arguments arguments = with_inductor_by_default(read_keywords(keywords));
  arguments.operands = std::move(patterns);
  if (given.reference != nullptr) {
    arguments.given.try_emplace("checks", default_check_names())
        .first->second.emplace_back(kReferenceCheck);
  }
  // For one call, a third worker costs more to fork than it saves.
  if (given.example && searches_nothing(arguments) && read_pool_options(arguments).jobs > 2 &&
      !read_pool_options(arguments).in_process) {
    arguments.given.try_emplace("jobs", Words{"2"});
  }
  return run_command(arguments, given.example ? std::vector{*given.example} : std::vector<Case>(),
                     [&](const Arguments& all) {
                       Caller caller(all);
                       Session session(all, caller);
                       return session.report_for(run_checks(session, /*rerun=*/nullptr, given));
                     });
}

// The run goes by the reference's name, which the candidate has too. Headings call it `label`.
std::string verify(Keywords keywords, const py::object& reference, const py::object& candidate,
                   const std::string& label) {
  const Case expected = case_of_callable(reference);
  const Case actual = case_of_callable(candidate);
  std::ranges::replace(keywords["checks"], "compiled", kReferenceCheck);
  if (keywords["checks"].empty()) keywords.erase("checks");
  const Arguments arguments =
      read_keywords(keywords, keyword_flags(without_leniency(with_session_flags({kSearch})) +
                                            std::vector<Flag>{flags::kFailOn}));
  refuse_idle_in_verify(arguments, /*has_candidate=*/true);
  return run_command(arguments, {expected, actual}, [&](const Arguments& all) {
    Caller caller(all);
    Session session(all, caller, {std::string(kReferenceCheck)});
    const std::vector<std::string> checks = names_of(session.checks(), &Check::name);
    for (const std::string& check : checks) {
      if (!matches_any("reference,stages", check))
        refuse("verify's checks are reference and stages.");
    }
    session.expect_compiling(/*backend=*/"");
    if (!contains(checks, "stages")) {
      return session.report_for(
          run_checks(session, /*rerun=*/nullptr, {actual, expected.subject, label}));
    }
    run_comparison(
        session, expected.name,
        [&] { return Comparand{{expected.subject, actual.subject}, expected.sample}; }, label);
    return session.report_for(session.finish());
  });
}

std::string check_operator(const Keywords& keywords, const std::string& op, const py::tuple& args,
                           const py::dict& kwargs, const py::object& reference) {
  Case given{.name = op, .subject = operator_subject(op)};
  given.sample.args = bind_arguments(*given.subject->schema(), args, kwargs);
  given.dtype = main_dtype(given.sample);
  return run(keywords, {}, {given, reference_of_operator(reference)});
}

// `sides` has the reference and the callable as they are compared, or is None.
std::string check_callable(const Keywords& keywords, const py::object& callable,
                           const py::object& sides) {
  InHand given{case_of_callable(callable)};
  if (!sides.is_none()) {
    given.reference = case_of_callable(sides[py::int_(0)]).subject;
    given.example->candidate = case_of_callable(sides[py::int_(1)]).subject;
  }
  return run(keywords, {}, given);
}

std::string conclude(const Keywords& keywords, const Words& reports, bool whole) {
  std::vector<Report> parts;
  std::ranges::transform(reports, std::back_inserter(parts), parse_report);
  const Arguments arguments = with_inductor_by_default(read_keywords(keywords));
  Audience nobody(arguments);
  Session session(arguments, nobody, {}, Session::Validation::ByCommand);
  return json_of(session.report_for(conclude_checks(session, parts, whole)));
}

std::string format(std::string json) {
  const Report report = parse_report(std::move(json));
  std::vector<Result> failures;
  std::ranges::copy_if(report.results, std::back_inserter(failures), is_failure, &Result::verdict);
  return format_conclusion(failures, report, /*verbose=*/false);
}

// As JSON, each key of the record with the value that it has when a report leaves it out.
template <Record T>
std::string blank_of() {
  Json object = json_object();
  for_each_field<T>([&](const auto& field) { put(object, field.key, T{}.*field.member); });
  return to_line(object);
}

// Tells a function the name of each operator that is defined while this lives, as that happens.
class DefinitionWatch {
 public:
  explicit DefinitionWatch(py::function tell) : tell_(std::move(tell)) {
    registration_ =
        c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<Listener>(this));
    is_told_of_older_ = true;
  }

  void close() { registration_.reset(); }

 private:
  struct Listener final : c10::OpRegistrationListener {
    explicit Listener(const DefinitionWatch* its_watch) : watch(its_watch) {}

    void onOperatorRegistered(const c10::OperatorHandle& op) override {
      if (watch->is_told_of_older_) with_gil([&] { watch->tell_(name_of(op)); });
    }
    void onOperatorDeregistered(const c10::OperatorHandle& /*op*/) override {}

    const DefinitionWatch* watch;
  };

  py::function tell_;
  bool is_told_of_older_ = false;  // A new listener first hears of every operator that there is.
  std::optional<c10::RegistrationHandleRAII> registration_;
};

// A `Recording` that ends when it is told to, and not when it is collected.
class OpenRecording {
 public:
  // No globs stand for every operator that is not ATen's.
  OpenRecording(const std::string& path, const std::string& globs, int64_t max_elements)
      : recording_(std::in_place, path,
                   RecordOptions{.operators = globs.empty() ? "*" : globs,
                                 .max_elements = max_elements,
                                 .name_by_signature = true,
                                 .without_aten = globs.empty()}) {}

  py::object include_while(const py::function& run) {
    const std::shared_ptr<void> included = recording_ ? recording_->include_this_thread() : nullptr;
    return run();
  }

  std::map<std::string, int64_t> stop() {
    const RecordSummary summary = recording_.value().summary();
    const Quiet caller_tells_of_skips;
    recording_.reset();
    return summary.skipped;
  }

 private:
  std::optional<Recording> recording_;
};

void define(py::module_& module) {
  attach_interpreter();
  attach_dynamo();
  attach_classes();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const c10::Error& error) {
      PyErr_SetString(PyExc_ValueError, message_of(error).c_str());
    }
  });

  module.attr("ROUTER_KEY") = c10::toString(kRouterKey);
  module.attr("LAYER_OPERATOR") = kLayerOperator;
  module.def("main", cli::run_program, py::call_guard<py::gil_scoped_release>());
  module.def("flags", [] {
    py::list all;
    for (const Flag& flag : keyword_flags()) {
      all.append(py::make_tuple(flag.name, flag.value_name, flag.help));
    }
    return all;
  });
  module.def("output_flags", output_flags);
  module.def(
      "check_selection", [](const Keywords& keywords, Words patterns, const py::object& reference) {
        return run(keywords, std::move(patterns), {.reference = reference_of_operator(reference)});
      });
  module.def("check_operator", check_operator);
  module.def("check_callable", check_callable);
  module.def("tell_of_access", TritonWatch::tell_of_access);
  module.def("tell_of_autotune", TritonWatch::tell_of_autotune);
  module.attr("NO_SEARCH") = kNoSearch;
  module.def("verify", verify);
  module.def("can_work_in_a_fork", [](const std::string& device) {
    const py::gil_scoped_release for_autograd;
    return can_work_in_a_fork(device_of_samples(device));
  });
  module.def("is_capturing", [](const std::string& device) { return is_capturing(device); });
  module.attr("STALLED_BY_FORK") = kStalledByFork;
  module.def("is_exported", [](const std::string& path) {
    return kind_of_model_file(path) == ModelFile::Exported;
  });
  module.def("is_compiler",
             [](const std::string& name) { return contains(compiler_names(), name); });
  module.def("conclude", conclude);
  module.def("format", format);
  module.def("is_failure",
             [](std::string_view verdict) { return is_failure(parse_verdict(verdict).value()); });
  module.attr("BLANKS") = std::map<std::string, std::string>{{"Frame", blank_of<Frame>()},
                                                             {"Note", blank_of<Note>()},
                                                             {"Finding", blank_of<Finding>()},
                                                             {"Result", blank_of<Result>()}};
  module.def("kinds_of_error", kinds_of_error);
  module.def("matches_any", matches_any);
  py::class_<DefinitionWatch>(module, "DefinitionWatch", py::module_local())
      .def(py::init<py::function>())
      .def("close", &DefinitionWatch::close);
  py::class_<OpenRecording>(module, "OpenRecording", py::module_local())
      .def(py::init<const std::string&, const std::string&, int64_t>())
      .def("include_while", &OpenRecording::include_while)
      .def("stop", &OpenRecording::stop);
}

}  // namespace
}  // namespace cct

PYBIND11_MODULE(_native, module) { cct::define(module); }
