#include "search/repairs.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/dtypes.h"
#include "base/text.h"
#include "sample/resizing.h"
#include "search/item_mutations.h"
#include "search/roles.h"
#include "search/shape_mutations.h"
#include "search/sketch_name.h"

namespace cct::search {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMostNumbers = 8;
constexpr size_t kMostChoices = 40;
constexpr int64_t kLongestRepairedList = 8;
constexpr int64_t kHighestRepairedRank = 6;
constexpr int64_t kAnySize = -1;

// Some checks begin by naming their source file and line.
bool is_location(std::string_view part) {
  return absl::StrContains(part, '.') && matches_any("*.cpp:*,*.cc:*,*.cu:*,*.h:*,*.py:*", part);
}

std::string without_locations(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, ' ', std::not_fn(is_location)), " ");
}

Words words_in(std::string_view text) {
  const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  Words words;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_in_word(text[i])) continue;
    if (i == 0 || !is_in_word(text[i - 1])) words.emplace_back();
    words.back() += text[i];
  }
  return words;
}

// "4", "4D" and "matrix" each give one.
Ints numbers_in(const Words& words) {
  static const std::map<std::string, int64_t> spelled = {
      {"scalar", 0}, {"vector", 1}, {"one", 1},   {"matrix", 2}, {"matrices", 2},
      {"two", 2},    {"even", 2},   {"three", 3}, {"four", 4}};
  Ints numbers;
  for (const std::string& word : words) {
    const std::string lower = absl::AsciiStrToLower(word);
    int64_t number = 0;
    if (spelled.contains(lower)) {
      number = spelled.at(lower);
    } else if (!absl::SimpleAtoi(absl::StripSuffix(lower, "d"), &number)) {
      continue;
    }
    if (!contains(numbers, number) && numbers.size() < kMostNumbers) numbers.push_back(number);
  }
  return numbers;
}

// A number, or the name of an integer argument.
int64_t size_in(const std::string& word, const Sketch& sketch) {
  for (const Term& term : sketch.terms) {
    const bool is_number = term->kind == Kind::Int && !term->is_list && !term.is_none;
    if (is_number && term->argument.name() == word) return term.items[0].toInt();
  }
  int64_t size = 0;
  return absl::SimpleAtoi(word, &size) ? size : kAnySize;
}

// "[K, 5]" and "(2, 3)", with `kAnySize` for a symbol.
std::vector<Ints> shapes_in(std::string_view text, const Sketch& sketch) {
  std::vector<Ints> shapes;
  for (size_t open = text.find_first_of("[({"); open != std::string_view::npos;
       open = text.find_first_of("[({", open + 1)) {
    const size_t close = text.find_first_of(text[open] == '[' ? "[]" : "[({})]", open + 1);
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    const bool is_call = open > 0 && text[open] == '(' && absl::ascii_isalnum(text[open - 1]);
    Ints shape;
    for (const std::string& item : split_list(inside)) shape.push_back(size_in(item, sketch));
    const bool is_prose = shape == Ints{kAnySize};
    if (!is_call && !is_prose && std::ssize(shape) <= kHighestRepairedRank &&
        !contains(shapes, shape)) {
      shapes.push_back(std::move(shape));
    }
  }
  return shapes;
}

// Quoted ones first. An operator may also list them bare.
Words choices_in(std::string_view text) {
  Words choices;
  for (const char* marks : {"'\"`", "'\"` ,;:|/=()[]{}"}) {
    for (std::string_view part : absl::StrSplit(text, absl::ByAnyChar(marks))) {
      part = absl::StripSuffix(part, ".");
      if (is_word(part) && !contains(choices, part)) choices.emplace_back(part);
    }
  }
  choices.resize(std::min(choices.size(), kMostChoices));
  return choices;
}

std::vector<c10::ScalarType> dtypes_in(const Words& words) {
  static const std::map<std::string, c10::ScalarType> spelled = {
      {"byte", at::kByte},     {"char", at::kChar},     {"integer", at::kLong},
      {"integers", at::kLong}, {"integral", at::kLong}, {"int64_t", at::kLong},
      {"int32_t", at::kInt},   {"uint8_t", at::kByte},  {"floating", at::kFloat},
      {"real", at::kFloat},    {"boolean", at::kBool},  {"complex", at::kComplexFloat},
      {"fp16", at::kHalf},     {"bf16", at::kBFloat16}, {"complexfloat", at::kComplexFloat}};
  std::vector<c10::ScalarType> dtypes;
  for (const std::string& word : words) {
    const bool is_constant = word.size() > 1 && word[0] == 'k' && absl::ascii_isupper(word[1]);
    const std::string name = absl::AsciiStrToLower(word.substr(is_constant ? 1 : 0));
    const auto dtype = spelled.contains(name) ? spelled.at(name) : parse_dtype(name);
    if (dtype && !c10::isQIntType(*dtype) && !contains(dtypes, *dtype)) dtypes.push_back(*dtype);
  }
  return dtypes;
}

std::vector<size_t> suspects_first(const Sketch& sketch, std::vector<size_t> suspects) {
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    if (!contains(suspects, i)) suspects.push_back(i);
  }
  return suspects;
}

Edit with_sizes(size_t place, Ints sizes) {
  return [place, sizes = std::move(sizes)](Sketch& sketch) { sketch.tensor(place).sizes = sizes; };
}

void add_ranks(const Sketch& sketch, size_t place, int64_t rank, Edits& edits) {
  for (const bool at_front : {true, false}) {
    if (rank < 0 || rank > kHighestRepairedRank) return;
    if (sketch.tensors()[place] == sketch.main_tensor()) {
      edits.emplace_back([=](Sketch& each) { rerank(each, rank, at_front); });
    }
    edits.push_back(with_sizes(place, with_rank(sketch.tensors()[place]->sizes, rank, at_front)));
  }
}

void add_length(size_t argument, int64_t length, Edits& edits) {
  if (length < 1 || length > kLongestRepairedList) return;
  edits.emplace_back([=](Sketch& each) { set_length(each.terms[argument], length); });
}

void substitute_in_tensor(const Sketch& sketch, size_t place, int64_t from, int64_t to,
                          Edits& edits) {
  const TensorSketch& tensor = *sketch.tensors()[place];
  if (std::cmp_equal(tensor.sizes.size(), from)) add_ranks(sketch, place, to, edits);
  if (to == 0 && tensor.numel() == from) edits.push_back(with_sizes(place, {}));
  if (to < 1) return;
  if (std::ranges::count(tensor.sizes, from) > 1) {
    edits.push_back(with_sizes(place, Resizing(from, to)(tensor.sizes)));
  }
  for (size_t dim = tensor.sizes.size(); dim-- > 0;) {
    Ints sizes = tensor.sizes;
    const bool counts_segments = tensor.fill == Fill::Offsets && sizes[dim] == from + 1;
    if (sizes[dim] != from && !counts_segments) continue;
    sizes[dim] += to - from;
    edits.push_back(with_sizes(place, sizes));
  }
  if (tensor.numel() == from && !contains(tensor.sizes, from)) {
    Ints sizes(std::max<size_t>(tensor.sizes.size(), 1), 1);
    sizes.back() = to;
    edits.push_back(with_sizes(place, sizes));
    edits.emplace_back([=](Sketch& each) { reshape(each, sizes); });
  }
  if (tensor.holds_places() && (tensor.bound == from || tensor.bound == from + 1) &&
      to <= kMostElements) {
    edits.emplace_back([=](Sketch& each) { each.tensor(place).bound = to; });
  }
}

// One complaint about one call.
class Repairer {
 public:
  Repairer(std::string_view complaint, const Sketch& sketch)
      : complaint_(without_locations(complaint)),
        sketch_(sketch),
        words_(words_in(complaint_)),
        named_(arguments_in(complaint, sketch)),
        order_(suspects_first(sketch, named_)) {}

  Edits run() && {
    add_shapes();
    add_choices();
    add_dtypes();
    const Ints numbers = numbers_in(words_);
    for (const int64_t to : numbers) {
      for (const int64_t from : numbers) {
        std::ranges::move(substitutions(sketch_, from, to, named_), std::back_inserter(edits_));
      }
    }
    for (const size_t argument : named_.empty() ? order_ : named_) {
      for (const int64_t number : numbers) add_wanted(argument, number);
    }
    return std::move(edits_);
  }

 private:
  void add_shapes() {
    const std::vector<Ints> shapes = shapes_in(complaint_, sketch_);
    for (const size_t argument : order_) {
      const Term& term = sketch_.terms[argument];
      for (const Ints& shape : shapes) {
        for (const size_t place : sketch_.places_of(argument)) {
          const Ints& own = sketch_.tensors()[place]->sizes;
          Ints sizes = with_rank(own, shape.size(), /*at_front=*/true);
          std::ranges::transform(shape, sizes, sizes.begin(), [](int64_t wanted, int64_t now) {
            return wanted < 0 ? now : wanted;
          });
          if (sizes != own) edits_.push_back(with_sizes(place, sizes));
        }
        if (term->is_list && term->kind == Kind::Int && !contains(shape, kAnySize)) {
          edits_.push_back(setting(argument, Stack(shape.begin(), shape.end())));
        }
      }
    }
  }

  void add_choices() {
    for (const size_t argument : order_) {
      if (sketch_.terms[argument]->kind != Kind::String) continue;
      for (const std::string& choice : choices_in(complaint_)) {
        edits_.push_back(setting(argument, {choice}));
      }
    }
  }

  void add_dtypes() {
    const std::vector<c10::ScalarType> dtypes = dtypes_in(words_);
    if (dtypes.empty()) return;
    const std::vector<const TensorSketch*> tensors = sketch_.tensors();
    // The last one is usually what it got, and a lone one may be that or what it wants.
    const bool has_last = std::ranges::count(tensors, dtypes.back(), &TensorSketch::dtype) > 0;
    std::vector<c10::ScalarType> wanted = dtypes;
    if (dtypes.size() == 1 && has_last)
      wanted.insert(wanted.end(), {at::kLong, at::kFloat, at::kInt, at::kByte});
    for (const c10::ScalarType dtype : wanted) {
      for (const size_t argument : order_) {
        if (sketch_.terms[argument]->kind == Kind::Dtype)
          edits_.push_back(setting(argument, {dtype}));
        std::vector<size_t> places = sketch_.places_of(argument);
        std::erase_if(places, [&](size_t place) {
          return has_last && !contains(named_, argument) && tensors[place]->dtype != dtypes.back();
        });
        add_retyping(places, dtype);
        for (size_t i = 0; places.size() > 1 && i < places.size(); ++i)
          add_retyping({places[i]}, dtype);
      }
      edits_.emplace_back([=](Sketch& each) { retype_all(each, dtype); });
    }
  }

  void add_retyping(const std::vector<size_t>& places, c10::ScalarType dtype) {
    if (places.empty()) return;
    edits_.emplace_back([=](Sketch& each) {
      for (const size_t place : places) retype(each, place, dtype);
    });
  }

  // For a complaint that does not say what it got.
  void add_wanted(size_t argument, int64_t number) {
    const Term& term = sketch_.terms[argument];
    for (const size_t place : sketch_.places_of(argument)) {
      add_ranks(sketch_, place, number, edits_);
      const Ints& own = sketch_.tensors()[place]->sizes;
      for (size_t dim = own.size(); number > 0 && dim-- > 0;) {
        Ints sizes = own;
        sizes[dim] = number;
        edits_.push_back(with_sizes(place, sizes));
        if (number > 1) edits_.emplace_back([=](Sketch& each) { resize(each, own[dim], number); });
      }
    }
    if (term->is_list && !term.is_none) add_length(argument, number, edits_);
    if (term->is_list || (term->kind != Kind::Int && term->kind != Kind::Float)) return;
    for (const int64_t value : {number, number + 1}) {
      edits_.push_back(setting(
          argument, {term->kind == Kind::Int ? c10::IValue(value) : static_cast<double>(value)}));
    }
  }

  std::string complaint_;
  const Sketch& sketch_;
  Words words_;
  std::vector<size_t> named_;
  std::vector<size_t> order_;
  Edits edits_;
};

}  // namespace

std::string gist_of(std::string_view complaint) {
  constexpr size_t kTellingLetters = 120;
  std::string letters;
  for (const std::string& word : words_in(without_locations(complaint))) {
    if (letters.size() > kTellingLetters || !dtypes_in({word}).empty()) continue;
    std::ranges::copy_if(word, std::back_inserter(letters), absl::ascii_isalpha);
  }
  return letters + absl::StrJoin(absl::StrSplit(complaint, ' ', is_location), "");
}

std::vector<size_t> arguments_in(std::string_view complaint, const Sketch& sketch) {
  std::vector<size_t> arguments;
  for (const std::string& word : words_in(absl::AsciiStrToLower(without_locations(complaint)))) {
    for (size_t i = 0; i < sketch.terms.size(); ++i) {
      const std::string name = absl::AsciiStrToLower(sketch.terms[i]->argument.name());
      // A kernel has its own names for them, such as weight_c and input.
      const bool is_it = word == name || word.starts_with(name + "_") ||
                         name.starts_with(word + "_") || (word == "input" && name == "self");
      if (is_it && !contains(arguments, i)) arguments.push_back(i);
    }
  }
  return arguments;
}

Edits repairs_for(std::string_view complaint, const Sketch& sketch) {
  return Repairer(complaint, sketch).run();
}

Edits substitutions(const Sketch& sketch, int64_t from, int64_t to,
                    const std::vector<size_t>& suspects) {
  Edits edits;
  if (from == to) return edits;
  for (const size_t argument : suspects_first(sketch, suspects)) {
    const Term& term = sketch.terms[argument];
    for (const size_t place : sketch.places_of(argument)) {
      substitute_in_tensor(sketch, place, from, to, edits);
    }
    if (term->is_list && std::cmp_equal(term.items.size() + term.tensors.size(), from)) {
      add_length(argument, to, edits);
    }
    for (size_t i = 0; term->kind == Kind::Int && i < term.items.size(); ++i) {
      if (!term.items[i].isInt() || term.items[i].toInt() != from) continue;
      edits.emplace_back([=](Sketch& each) { each.terms[argument].items[i] = to; });
    }
  }
  if (to > 0 && contains(sizes_in(sketch), from)) {
    edits.emplace_back([=](Sketch& each) { resize(each, from, to); });
  }
  return edits;
}

}  // namespace cct::search
