#include "sample/propose.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "sample/guesses.h"
#include "sample/screening.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr size_t kMaxTrials = 6000;
// How much longer to look for a differentiable call, once the operator has accepted another.
constexpr size_t kPatience = 400;
constexpr size_t kMaxKept = 20;

Case make_case(const SubjectPtr& subject, const GuessSpace& space, size_t number, uint64_t seed) {
  Case result{.name = guess_name(subject->name(), number), .subject = subject};
  result.sample = {
      .name = guess_sample_name(number),
      .args = space.arguments(space.guess_numbered(number), derive_seed(seed, result.name))};
  result.dtype = main_dtype(result.sample);
  return result;
}

// A complaint without the sizes and dtypes in it, which tells one refusal from another.
std::string gist(std::string_view complaint) {
  constexpr size_t kTellingLetters = 40;
  std::string letters;
  for (const char c : complaint) {
    if (absl::ascii_isalpha(c) && letters.size() < kTellingLetters) letters += c;
  }
  return letters;
}

Guess with(Guess guess, size_t choice, size_t option) {
  guess[choice] = option;
  return guess;
}

// Note [Searching for arguments]
// An operator checks its arguments one after another, so a guess that draws a new complaint has
// often got past the last one. The search changes one choice at a time, and goes on from every
// guess with a new complaint. Random changes to those cover what must change together.
class Search {
 public:
  Search(SubjectPtr subject, const GuessOptions& options,
         absl::FunctionRef<void(size_t)> before_each)
      : subject_(std::move(subject)),
        space_(*subject_->schema()),
        options_(&options),
        before_each_(before_each) {}

  Proposal run() && {
    if (!space_.obstacle().empty()) return {.reason = space_.obstacle()};
    find_best();
    if (best_fitness_ == Fitness::Refused) {
      proposal_.reason = why_none();
      return std::move(proposal_);
    }
    trials_left_ = kMaxTrials;
    const Guess best = with_variables(best_);
    keep(best);
    const Guess full = with_optional_tensors(best);
    keep(full);
    keep_variations(full);
    return std::move(proposal_);
  }

 private:
  const std::vector<Choice>& choices() const { return space_.choices(); }

  bool is_done() const { return trials_left_ == 0 || best_fitness_ == Fitness::Differentiable; }

  Guess first_guess() const {
    const Guess guess = space_.guess_numbered(0);
    return options_->dtype ? space_.with_dtype(guess, *options_->dtype) : guess;
  }

  void find_best() {
    Random random(0);
    Guess likeliest = first_guess();
    explore(likeliest);
    // Some kernels cannot do without a tensor that their schema calls optional.
    for (size_t i = 0; i < likeliest.size(); ++i) {
      if (choices()[i].is_optional_tensor && choices()[i].options > 1) likeliest[i] = 1;
    }
    if (!is_done() && !tried_.contains(space_.number_of(likeliest)))
      promising_.push_back(likeliest);
    while (!is_done()) {
      if (!promising_.empty()) {
        const Guess origin = std::move(promising_.front());
        promising_.pop_front();
        origins_.push_back(origin);
        for (const Guess& guess : neighbours(origin)) explore(guess);
      }
      // The first neighbours are the likeliest calls, and get their turn before chance does.
      const size_t count = promising_.empty() ? 1 : std::min<size_t>(tried_.size() / 16, 32);
      for (size_t i = 0; i < count; ++i) explore(random_guess(random));
    }
  }

  // Every guess that differs in one choice: each choice's likeliest options first.
  std::vector<Guess> neighbours(const Guess& origin) const {
    std::vector<Guess> guesses;
    const size_t most = std::ranges::max(choices(), {}, &Choice::options).options;
    for (size_t option = 0; option < most; ++option) {
      for (size_t i = 0; i < origin.size(); ++i) {
        if (option < choices()[i].options && option != origin[i] && !choices()[i].is_fixed) {
          guesses.push_back(with(origin, i, option));
        }
      }
    }
    std::ranges::stable_partition(guesses, [&](const Guess& guess) {
      const auto changed = std::ranges::mismatch(guess, origin).in1 - guess.begin();
      return !choices()[changed].is_last_resort;
    });
    return guesses;
  }

  Guess random_guess(Random& random) const {
    const auto below = [&](size_t bound) { return random.next() % bound; };
    Guess guess = origins_.empty() ? first_guess() : origins_[below(origins_.size())];
    if (below(4) == 0) guess[0] = below(choices()[0].options);
    for (size_t changes = 2 + below(3); changes > 0; --changes) {
      const size_t i = below(guess.size());
      if (!choices()[i].is_fixed) guess[i] = below(choices()[i].options);
    }
    return guess;
  }

  void explore(const Guess& guess) {
    if (is_done()) return;
    const Screening trial = attempt(guess);
    if (trial.fitness > best_fitness_) {
      best_ = guess;
      best_fitness_ = trial.fitness;
      promising_.push_front(guess);
      trials_left_ = std::min(trials_left_, kPatience);
    } else if (!is_fatal(guess) && complaints_.insert(gist(trial.complaint)).second) {
      promising_.push_back(guess);
    }
    if (first_complaint_.empty()) first_complaint_ = trial.complaint;
    if (is_fatal(guess)) {
      if (const std::optional<Guess> safe = with_safe_indices(guess)) explore(*safe);
    }
  }

  bool is_fatal(const Guess& guess) const {
    return options_->deaths.contains(space_.number_of(guess));
  }

  Screening attempt(const Guess& guess) {
    if (deaths_ >= kDeathsAllowed) trials_left_ = 0;
    const size_t number = space_.number_of(guess);
    if (trials_left_ == 0) return tried_.contains(number) ? tried_.at(number) : Screening{};
    --trials_left_;
    if (is_fatal(guess) && !tried_.contains(number)) {
      deaths_ += options_->deaths.at(number);
      if (!proposal_.fatal) {
        std::optional<size_t>& first =
            with_safe_indices(guess) ? proposal_.breaks_precondition : proposal_.fatal;
        first = first.value_or(number);
      }
    }
    return screen(guess);
  }

  const Screening& screen(const Guess& guess) {
    const size_t number = space_.number_of(guess);
    const auto [trial, is_new] = tried_.try_emplace(number);
    if (!is_new) return trial->second;
    if (is_fatal(guess)) return trial->second = {.complaint = "it crashes or hangs"};
    before_each_(number);
    try {
      const Sample sample = make_case(subject_, space_, number, options_->seed).sample;
      const auto is_chosen = [&](const NamedTensor& item) {
        return item.tensor.defined() && item.tensor.scalar_type() == options_->dtype;
      };
      TORCH_CHECK(!options_->dtype || std::ranges::any_of(flatten_outputs(sample.args), is_chosen),
                  "no argument has the dtype");
      return trial->second = screen_sample(*subject_, sample, options_->device);
    } catch (const std::exception& error) {
      return trial->second = {.complaint = message_of(error)};
    }
  }

  // The same call with other values in its integer tensors, if the operator accepts one.
  std::optional<Guess> with_safe_indices(const Guess& guess) {
    if (proposal_.fatal) return std::nullopt;  // The run fails, and more deaths would say no more.
    for (const Guess& other : space_.with_other_indices(guess)) {
      if (screen(other).fitness > Fitness::Refused) return other;
    }
    return std::nullopt;
  }

  bool is_accepted(const Guess& guess) { return attempt(guess).fitness > Fitness::Refused; }
  bool is_as_good(const Guess& guess) { return attempt(guess).fitness >= best_fitness_; }

  // The search may have made a tensor a constant by chance, which would leave its gradient out.
  Guess with_variables(Guess guess) {
    for (size_t argument = 0; argument < subject_->schema()->arguments().size(); ++argument) {
      const Guess freed = space_.without_constant(guess, argument);
      if (is_as_good(freed)) guess = freed;
    }
    return guess;
  }

  Guess with_constants(const Guess& guess) {
    Guess settled = guess;
    for (const size_t argument : attempt(guess).constants) {
      settled = space_.with_constant(settled, argument);
    }
    return is_accepted(settled) ? settled : guess;
  }

  // Whether the guess was new.
  bool keep(const Guess& guess) {
    const size_t number = space_.number_of(with_constants(guess));
    // Different choices can come to the same call, as two shapes do when the base is a vector.
    std::string call;
    for (const c10::IValue& arg : make_case(subject_, space_, number, options_->seed).sample.args) {
      const std::vector<NamedTensor> tensors = flatten_outputs({arg});
      if (tensors.empty()) call += c10::str(arg);
      for (const auto& [name, t] : tensors) {
        call += c10::str(name, t.sizes(), t.scalar_type(), t.requires_grad());
      }
      call += ';';
    }
    if (proposal_.kept.size() == kMaxKept || !calls_.insert(call).second) return false;
    proposal_.kept.push_back(number);
    return true;
  }

  Guess with_optional_tensors(Guess guess) {
    for (size_t i = 0; i < guess.size(); ++i) {
      if (!choices()[i].is_optional_tensor) continue;
      // The next choice is the tensor's kind, which may have to change with it.
      for (size_t kind = 0; kind < choices()[i + 1].options && guess[i] == 0; ++kind) {
        for (size_t shape = 1; shape < choices()[i].options && guess[i] == 0; ++shape) {
          const Guess present = with(with(guess, i, shape), i + 1, kind);
          if (is_as_good(present)) guess = present;
        }
      }
    }
    return guess;
  }

  // Takes the choices in turn, so that each gets its share of the few samples.
  void keep_variations(const Guess& origin) {
    const size_t rounds = std::ranges::max(choices(), {}, &Choice::variety).variety;
    std::vector<size_t> next(origin.size());
    for (size_t round = 0; round < rounds; ++round) {
      for (size_t i = 0; i < origin.size() && proposal_.kept.size() < kMaxKept; ++i) {
        while (round < choices()[i].variety && next[i] < choices()[i].options) {
          const Guess varied = with(origin, i, next[i]++);
          if (is_accepted(varied) && keep(varied)) break;
        }
      }
    }
  }

  std::string why_none() const {
    const size_t deaths = options_->deaths.size();
    return absl::StrCat("none of ", tried_.size(), " guesses was accepted",
                        deaths == 0 ? "" : absl::StrCat(", and ", deaths, " crashed or hung"),
                        ". Of the likeliest: ", first_complaint_);
  }

  SubjectPtr subject_;
  GuessSpace space_;
  const GuessOptions* options_;
  absl::FunctionRef<void(size_t)> before_each_;

  size_t trials_left_ = kMaxTrials;
  size_t deaths_ = 0;
  std::map<size_t, Screening> tried_;
  std::set<std::string> complaints_;
  std::deque<Guess> promising_;
  std::vector<Guess> origins_;  // Those whose neighbours have been tried.
  std::string first_complaint_;

  Guess best_;
  Fitness best_fitness_ = Fitness::Refused;
  Proposal proposal_;
  std::set<std::string> calls_;
};

std::string placeholder(const c10::TypePtr& type, std::optional<int32_t> length = std::nullopt) {
  using c10::TypeKind;
  switch (type->kind()) {
    case TypeKind::TensorType:
      return R"({"tensor": {"dtype": "float32", "sizes": [3, 4], "requires_grad": true}})";
    case TypeKind::OptionalType:
      return placeholder(type->containedType(0), length);
    case TypeKind::ListType: {
      const std::vector items(length.value_or(2), placeholder(type->containedType(0)));
      return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
    }
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return "1";
    case TypeKind::FloatType:
    case TypeKind::SymFloatType:
    case TypeKind::ComplexType:
    case TypeKind::NumberType:
      return "1.0";
    case TypeKind::BoolType:
    case TypeKind::SymBoolType:
      return "false";
    case TypeKind::StringType:
      return R"("")";
    case TypeKind::ScalarTypeType:
      return R"("float32")";
    case TypeKind::LayoutType:
      return R"("strided")";
    case TypeKind::MemoryFormatType:
      return R"("contiguous_format")";
    case TypeKind::DeviceObjType:
      return R"("cpu")";
    default:
      return "null";
  }
}

}  // namespace

Proposal propose(const SubjectPtr& subject, const GuessOptions& options,
                 absl::FunctionRef<void(size_t guess)> before_each) {
  TORCH_INTERNAL_ASSERT(subject->schema() != nullptr);
  return Search(subject, options, before_each).run();
}

std::string guess_sample_name(size_t guess) { return absl::StrCat("guess", guess); }

std::string guess_name(std::string_view op, size_t guess) {
  return absl::StrCat(op, "/", guess_sample_name(guess));
}

std::optional<size_t> guess_named(const c10::FunctionSchema& schema, std::string_view sample) {
  size_t number = 0;
  if (!absl::SimpleAtoi(absl::StripPrefix(sample, "guess"), &number) ||
      sample != guess_sample_name(number)) {
    return std::nullopt;
  }
  const GuessSpace space(schema);
  if (!space.obstacle().empty() || space.number_of(space.guess_numbered(number)) != number) {
    return std::nullopt;
  }
  return number;
}

Case guessed_case(const SubjectPtr& subject, size_t guess, uint64_t seed) {
  return make_case(subject, GuessSpace(*subject->schema()), guess, seed);
}

std::string case_template(const c10::FunctionSchema& schema) {
  std::vector<std::string> members;
  for (const c10::Argument& argument : schema.arguments()) {
    if (argument.default_value()) continue;
    members.push_back(absl::StrCat(in_quotes(argument.name()), ": ",
                                   placeholder(argument.real_type(), argument.N())));
  }
  return absl::StrCat(R"({"op": )", in_quotes(c10::toString(schema.operator_name())),
                      R"(, "kwargs": {)", absl::StrJoin(members, ", "), "}}");
}

}  // namespace cct
