#pragma once

#include <cct/sample.h>

#include <functional>
#include <memory>

#include "sample/circumstances.h"
#include "sample/twists.h"

// Note [Sketches]
// The search works on descriptions of calls, which cost no tensor work to change. A sketch is made
// into a sample only to be run, and its name says all that sets it apart from where the search
// started. So a name means the same call in every process, whatever the search does next time.
namespace cct::search {

// Of an argument, or of the items of its list.
enum class Kind : uint8_t { Tensor, Int, Float, Scalar, Bool, String, Dtype, MemoryFormat, Other };

struct Parameter {
  explicit Parameter(const c10::Argument& declared);

  // Whether one of the comma-separated globs matches its name, in any case.
  bool is_named(std::string_view globs) const;

  c10::Argument argument;
  c10::TypePtr item_type;
  Kind kind = Kind::Other;
  bool is_optional = false;
  bool is_list = false;
  bool has_optional_items = false;
  bool is_written = false;
};

// The values in a tensor.
enum class Fill : uint8_t {
  Signed,
  Fractions,  // Between 0 and 1.
  AboveOne,
  Negative,
  Definite,  // Positive-definite matrices.
  SomeZeros,
  Zeros,
  Ties,
  Large,
  NotFinite,  // With one NaN and one infinity.
  Given,      // Those of the real call that the search started from, repeated as need be.
  // The rest stand for places in other tensors, as far as `bound`.
  Boxes,        // The last four columns are two corners, and any others are 0.
  Indices,      // 0, 1, 2... and round again.
  Sorted,       // Indices that rise along the last dimension, some of them twice.
  Permutation,  // Of its own elements.
  Offsets,      // From 0 to `bound`, along the last dimension.
  Lengths,      // They add up to `bound`.
  Full,         // Each is `bound`.
};

struct TensorSketch {
  Ints sizes{};
  c10::ScalarType dtype = at::kFloat;
  Fill fill = Fill::Signed;
  int64_t bound = 0;
  size_t layout = 0;         // 0 is contiguous, and the rest count through `layouts_for_kernels`.
  bool is_constant = false;  // Otherwise it requires grad, if its dtype can.
  std::optional<size_t> alias{};  // An earlier one of `Sketch::tensors`, whose memory it shares.
  at::Tensor given{};             // That of a real call.
  bool is_opaque = false;         // It is `given` as it stands, or None. No change reaches it.
  Twist twist = Twist::None;
  bool is_mask = false;  // Of floating point, as a real call gave it.

  int64_t numel() const;
  bool is_integral() const { return c10::isIntegralType(dtype, /*includeBool=*/false); }
  // Whether its values may have to fit the other arguments.
  bool holds_places() const {
    return fill == Fill::Boxes || (is_integral() && fill >= Fill::Given);
  }
  bool is_ragged() const { return fill == Fill::Offsets || fill == Fill::Lengths; }
  bool has_bound() const { return fill >= Fill::Boxes && fill != Fill::Permutation; }
  bool holds_numbers() const { return !holds_places() && dtype != at::kBool; }
};

// One argument. Unless it is a list or None, it has one item or one tensor.
struct Term {
  std::shared_ptr<const Parameter> parameter{};
  bool is_none = false;
  Stack items{};
  std::vector<TensorSketch> tensors{};

  const Parameter* operator->() const { return parameter.get(); }
};

struct Sketch {
  std::vector<Term> terms{};
  std::string base{};  // The name of the sketch that it was derived from.
  Circumstances circumstances{};

  // In order, but for opaque ones. A tensor's place here is how a change refers to it.
  std::vector<TensorSketch*> tensors();
  std::vector<const TensorSketch*> tensors() const;
  TensorSketch& tensor(size_t place) { return *tensors().at(place); }

  // The places of an argument's tensors.
  std::vector<size_t> places_of(size_t argument) const;

  // The first tensor that holds numbers, or else the first, or null.
  const TensorSketch* main_tensor() const;

  bool holds_places() const;
  int64_t elements() const;
};

// A change to the sketch that it was made for.
using Edit = std::function<void(Sketch&)>;
using Edits = std::vector<Edit>;

// The sketch after the change. Bounds follow the sizes that they were equal to, and tensors that
// no longer look alike stop sharing memory.
Sketch edited(const Sketch& sketch, const Edit& edit);

// Whether its sizes make tensors, and ones that are small enough for every check.
bool is_feasible(const Sketch& sketch);

// Whether its offsets, lengths and indices can be what they stand for.
bool is_sensible(const Sketch& sketch);

inline constexpr int64_t kMostElements = int64_t{1} << 17;  // In one tensor.
inline constexpr int64_t kCheapElements = 3000;  // In a call that costs little more than any other.

}  // namespace cct::search
