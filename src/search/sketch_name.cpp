#include "search/sketch_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <array>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/refusal.h"
#include "sample/layouts.h"
#include "search/roles.h"

namespace cct::search {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kNone = "None";
constexpr std::string_view kNoItems = "Empty";
constexpr std::string_view kAsGiven = "Given";
constexpr size_t kLongestList = 64;

constexpr auto kFillNames = std::to_array<std::string_view>(
    {"signed", "fractions", "above_one", "negative", "definite", "some_zeros", "zeros", "ties",
     "large", "not_finite", "given", "boxes", "indices", "sorted", "permutation", "offsets",
     "lengths", "full"});
static_assert(kFillNames.size() == static_cast<size_t>(Fill::Full) + 1);

const Words& layout_names() {
  static const Words names = [] {
    Words words{"contiguous"};
    for (const Layout& layout : layouts_for_kernels()) {
      words.push_back(absl::StrReplaceAll(layout.name, {{" ", "_"}, {"-", "_"}}));
    }
    return words;
  }();
  return names;
}

template <class Number = int64_t>
Number number_in(std::string_view word) {
  Number number = 0;
  if (!absl::SimpleAtoi(word, &number)) refuse("'", word, "' is no whole number");
  return number;
}

// What the tensor at this place in a list is told apart from.
TensorSketch reference_for(size_t element, const Term& term, const Term& base) {
  if (element < base.tensors.size()) return base.tensors[element];
  return element > 0 ? term.tensors[element - 1] : usual_tensor(*term.parameter);
}

std::string text_of(const TensorSketch& tensor, const TensorSketch& reference) {
  if (tensor.is_opaque) return std::string(reference.is_opaque ? "" : kNone);
  Words words;
  if (tensor.sizes != reference.sizes || reference.is_opaque) {
    words.push_back(tensor.sizes.empty() ? "scalar" : absl::StrJoin(tensor.sizes, "x"));
  }
  if (tensor.dtype != reference.dtype) words.push_back(dtype_name(tensor.dtype));
  if (tensor.fill != reference.fill) {
    words.emplace_back(kFillNames.at(static_cast<size_t>(tensor.fill)));
  }
  if (tensor.has_bound() && tensor.bound != reference.bound)
    words.push_back(absl::StrCat("to", tensor.bound));
  if (tensor.twist != reference.twist) words.emplace_back(words_for(tensor.twist).name);
  if (tensor.layout != reference.layout) words.push_back(layout_names()[tensor.layout]);
  if (tensor.is_constant != reference.is_constant) {
    words.emplace_back(tensor.is_constant ? "constant" : "variable");
  }
  if (tensor.alias != reference.alias) {
    words.push_back(tensor.alias ? absl::StrCat("@", *tensor.alias) : "apart");
  }
  return absl::StrJoin(words, ":");
}

void read_word(std::string_view word, TensorSketch& tensor) {
  const auto* const fill = std::ranges::find(kFillNames, word);
  const auto layout = std::ranges::find(layout_names(), word);
  const auto twist = std::ranges::find(twist_words(), word, &TwistWords::name);
  tensor.is_opaque = word == kNone;
  if (tensor.is_opaque) {
    tensor = {.is_opaque = true};
  } else if (word == "scalar" || (!word.empty() && absl::ascii_isdigit(word.front()))) {
    tensor.sizes.clear();
    if (word == "scalar") return;
    for (const std::string_view size : absl::StrSplit(word, 'x')) {
      tensor.sizes.push_back(number_in(size));
    }
  } else if (fill != kFillNames.end()) {
    tensor.fill = static_cast<Fill>(fill - kFillNames.begin());
  } else if (twist != twist_words().end()) {
    tensor.twist = static_cast<Twist>(twist - twist_words().begin());
  } else if (layout != layout_names().end()) {
    tensor.layout = layout - layout_names().begin();
  } else if (word == "constant" || word == "variable") {
    tensor.is_constant = word == "constant";
  } else if (word == "apart") {
    tensor.alias.reset();
  } else if (absl::ConsumePrefix(&word, "@")) {
    tensor.alias = number_in<size_t>(word);
  } else if (absl::ConsumePrefix(&word, "to")) {
    tensor.bound = number_in<int32_t>(word);
  } else {
    tensor.dtype = dtype_named(word);
  }
}

// The changes to a term of tensors, each as it follows the argument's name.
Words changes_of_tensors(const Term& term, const Term& base) {
  Words changes;
  if (term->is_list && (base.is_none || term.tensors.size() != base.tensors.size())) {
    changes.push_back(absl::StrCat("=", term.tensors.size()));
  }
  for (size_t i = 0; i < term.tensors.size(); ++i) {
    TensorSketch reference = reference_for(i, term, base);
    reference.is_opaque = reference.is_opaque || (base.is_none && !term->is_list);
    const std::string text = text_of(term.tensors[i], reference);
    if (text.empty()) continue;
    changes.push_back(absl::StrCat(term->is_list ? absl::StrCat(".", i) : "", "=", text));
  }
  return changes;
}

void read_tensors(const std::map<std::string, std::string>& changes, const Term& base, Term& term) {
  const auto whole = changes.find("");
  size_t count = term->is_list ? base.tensors.size() : 1;
  if (term->is_list && whole != changes.end()) count = number_in<size_t>(whole->second);
  if (count > std::max(kLongestList, base.tensors.size())) refuse("the list is too long");
  size_t used = term->is_list ? changes.count("") : 0;
  term.tensors.clear();
  for (size_t i = 0; i < count; ++i) {
    term.tensors.push_back(reference_for(i, term, base));
    const auto change = changes.find(term->is_list ? absl::StrCat(i) : "");
    if (change == changes.end()) continue;
    for (const std::string_view word : absl::StrSplit(change->second, ':')) {
      read_word(word, term.tensors.back());
    }
    if (!term.tensors.back().has_bound()) term.tensors.back().bound = 0;
    ++used;
  }
  if (used < changes.size()) refuse("it has no such element");
}

std::string text_of(const c10::IValue& item, Kind kind) {
  if (item.isNone()) return std::string(kNone);
  if (kind == Kind::Dtype) return dtype_name(item.toScalarType());
  if (item.isBool()) return item.toBool() ? "true" : "false";
  if (item.isInt()) return absl::StrCat(item.toInt());
  if (item.isString() && is_word(item.toStringRef())) return item.toStringRef();
  if (!item.isDouble()) return std::string(kAsGiven);
  const std::string text = absl::StrReplaceAll(absl::StrCat(item.toDouble()), {{"+", ""}});
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

c10::IValue item_in(std::string_view word, Kind kind) {
  if (word == kNone) return {};
  if (kind == Kind::String) return std::string(word);
  if (kind == Kind::Dtype) return dtype_named(word);
  const bool is_flag = word == "true" || word == "false";
  if (is_flag && (kind == Kind::Bool || kind == Kind::Scalar)) return word == "true";
  if (kind == Kind::Bool || kind == Kind::Other) refuse("it cannot be '", word, "'");
  const bool is_real = kind == Kind::Float || (kind == Kind::Scalar &&
                                               word.find_first_of(".en") != std::string_view::npos);
  if (!is_real) return number_in(word);
  double number = 0;
  if (!absl::SimpleAtod(word, &number)) refuse("'", word, "' is no number");
  return number;
}

std::string text_of_items(const Term& term) {
  if (term.is_none) return std::string(kNone);
  if (term.items.empty()) return std::string(kNoItems);
  return absl::StrJoin(term.items, ":", [&](std::string* out, const c10::IValue& item) {
    *out += text_of(item, term->kind);
  });
}

void read_items(std::string_view text, const Term& base, Term& term) {
  term.items.clear();
  if (text != kNoItems) {
    for (const std::string_view word : absl::StrSplit(text, ':')) {
      const bool is_given = word == kAsGiven && !base.items.empty();
      term.items.push_back(is_given ? base.items.front() : item_in(word, term->kind));
    }
  }
  if (!term->is_list && term.items.size() != 1) refuse("it is no list");
}

void read_term(const std::map<std::string, std::string>& changes, const Term& base, Term& term) {
  const auto whole = changes.find("");
  term.is_none = whole != changes.end() && whole->second == kNone && term->is_optional;
  if (term.is_none) {
    term.items.clear();
    term.tensors.clear();
  } else if (term->kind == Kind::Tensor) {
    read_tensors(changes, base, term);
  } else if (whole != changes.end() && changes.size() == 1) {
    read_items(whole->second, base, term);
  } else {
    refuse("it has no such element");
  }
}

// These follow the arguments, and have no "=".
Words words_of(const Circumstances& circumstances) {
  Words words;
  if (circumstances.is_redrawn) words.emplace_back("redrawn");
  if (circumstances.config > 0) words.push_back(absl::StrCat("config", circumstances.config));
  if (circumstances.gradient_layout > 0)
    words.push_back("grad_" + layout_names()[circumstances.gradient_layout]);
  return words;
}

void read_circumstance(std::string_view word, Circumstances& circumstances) {
  if (word == "redrawn") {
    circumstances.is_redrawn = true;
  } else if (absl::ConsumePrefix(&word, "config")) {
    circumstances.config = number_in<uint16_t>(word);
  } else if (const auto layouts = std::span(layout_names()).first(all_layouts().size() + 1);
             absl::ConsumePrefix(&word, "grad_") && contains(layouts, word)) {
    circumstances.gradient_layout = std::ranges::find(layouts, word) - layouts.begin();
  } else {
    refuse("'", word, "' has no value");
  }
}

void describe_tensor(const std::string& name, const TensorSketch& tensor, const TensorSketch& base,
                     Words& clauses) {
  const auto add = [&](bool differs, const auto&... words) {
    if (differs) clauses.push_back(c10::str(name, " ", words...));
  };
  add(tensor.sizes != base.sizes, "is ", at::IntArrayRef(tensor.sizes), " and not ",
      at::IntArrayRef(base.sizes));
  add(tensor.dtype != base.dtype, "is ", dtype_name(tensor.dtype));
  add(tensor.fill != base.fill, "has other values");
  add(tensor.twist != base.twist, words_for(tensor.twist).description);
  if (tensor.layout > 0) add(true, "is ", layouts_for_kernels()[tensor.layout - 1].name);
  add(tensor.is_constant != base.is_constant,
      tensor.is_constant ? "requires no grad" : "requires grad");
  add(tensor.alias != base.alias, "shares another argument's memory");
}

}  // namespace

std::optional<std::string_view> guess_in(std::string_view case_name, std::string_view op) {
  if (!absl::ConsumePrefix(&case_name, op) || !absl::ConsumePrefix(&case_name, "/")) {
    return std::nullopt;
  }
  const bool is_guess = matches_any("guess,guess-????????", base_of(case_name)) ||
                        (base_of(case_name) == kExample && case_name != kExample);
  return is_guess ? std::optional(case_name) : std::nullopt;
}

std::string base_for(std::string_view case_name) {
  return absl::StrCat(kGuess, "-", absl::Hex(derive_seed(0, case_name) >> 32, absl::kZeroPad8));
}

std::string_view base_of(std::string_view name) { return name.substr(0, name.find('+')); }

bool is_word(std::string_view text) {
  return !text.empty() && text != kNone && text != kNoItems && text != kAsGiven &&
         std::ranges::all_of(text, [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
         });
}

std::string name_of(const Sketch& sketch, const Sketch& base) {
  std::string name = sketch.base;
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    const Term& before = base.terms[i];
    Words changes;
    if (term->kind == Kind::Tensor && !term.is_none) {
      changes = changes_of_tensors(term, before);
    } else if (const std::string text = text_of_items(term); text != text_of_items(before)) {
      changes = {"=" + text};
    }
    for (const std::string& change : changes) {
      absl::StrAppend(&name, "+", term->argument.name(), change);
    }
  }
  for (const std::string& word : words_of(sketch.circumstances)) absl::StrAppend(&name, "+", word);
  return name;
}

std::vector<std::string> describe_changes(const Sketch& sketch, const Sketch& base) {
  Words clauses;
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    const Term& before = base.terms[i];
    const std::string& name = term->argument.name();
    if (term->kind != Kind::Tensor || term.is_none) {
      if (text_of_items(term) == text_of_items(before)) continue;
      clauses.push_back(
          absl::StrCat(name, " is ", absl::StrReplaceAll(text_of_items(term), {{":", ", "}})));
    } else if (term.tensors.size() != before.tensors.size()) {
      clauses.push_back(term->is_list ? absl::StrCat(name, " has ", term.tensors.size(), " tensors")
                                      : name + " is given");
    } else {
      for (size_t k = 0; k < term.tensors.size(); ++k) {
        describe_tensor(term->is_list ? absl::StrCat(name, "[", k, "]") : name, term.tensors[k],
                        before.tensors[k], clauses);
      }
    }
  }
  const auto& [is_redrawn, config, gradient_layout] = sketch.circumstances;
  if (is_redrawn) clauses.emplace_back("the parameters are drawn again");
  if (config > 0)
    clauses.push_back(absl::StrCat("Triton's autotuner takes configs[", config - 1, "]"));
  if (gradient_layout > 0)
    clauses.push_back(absl::StrCat("grad_output is ", all_layouts()[gradient_layout - 1].name));
  return clauses;
}

Sketch sketch_named(std::string_view name, const Sketch& base) {
  name = absl::StripSuffix(name, kShrunk).substr(base_of(name).size());
  std::map<std::string, std::map<std::string, std::string>> changes;  // By argument and element.
  Sketch sketch = base;
  for (const std::string_view change : absl::StrSplit(name, '+', absl::SkipEmpty())) {
    if (change.find('=') == std::string_view::npos) {
      read_circumstance(change, sketch.circumstances);
      continue;
    }
    const std::pair<std::string, std::string> sides = absl::StrSplit(change, '=');
    const std::pair<std::string, std::string> place = absl::StrSplit(sides.first, '.');
    changes[place.first][place.second] = sides.second;
  }
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const std::string& argument = base.terms[i]->argument.name();
    if (const auto own = changes.extract(argument)) {
      within([&] { read_term(own.mapped(), base.terms[i], sketch.terms[i]); }, "argument '",
             argument, "'");
    }
  }
  if (!changes.empty()) refuse("there is no argument '", changes.begin()->first, "'");
  const std::vector<TensorSketch*> tensors = sketch.tensors();
  for (size_t place = 0; place < tensors.size(); ++place) {
    const std::optional<size_t> alias = tensors[place]->alias;
    if (alias && *alias >= place) refuse("@", *alias, " is no earlier tensor");
  }
  if (!is_feasible(sketch)) refuse("a tensor has more than ", kMostElements, " elements");
  return sketch;
}

}  // namespace cct::search
