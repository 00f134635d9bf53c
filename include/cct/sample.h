#pragma once

#include <cct/subject.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cct {

using Ints = std::vector<int64_t>;
using Doubles = std::vector<double>;
using Bools = std::vector<bool>;
using Scalars = std::vector<c10::Scalar>;
using Tensors = std::vector<at::Tensor>;
using OptionalTensors = std::vector<std::optional<at::Tensor>>;
inline constexpr std::nullopt_t none = std::nullopt;

/// A named argument list. Its tensors are never written: every run works on copies, which keep
/// their strides, offsets, aliasing and `requires_grad`.
struct Sample {
  std::string name{};
  Stack args{};           ///< Every argument, in order, with defaults filled in.
  Ints unused_outputs{};  ///< Output tensors, counted from 0, that get no gradient.
  /// Why finite differences cannot agree with the formula here. Empty if they should.
  std::string nonsmooth{};
  bool varied = false;  ///< Whether the registry derives variations of it, as of its first sample.
  Ints on_cpu{};  ///< Arguments, counted from 0, that stay on the CPU when the rest go to a device.
  std::optional<c10::ScalarType> autocast{};  ///< The forward runs under autocast to this dtype.
  /// The sample that a search derived this one from. Null for one that somebody gave.
  std::shared_ptr<const Sample> origin{};
};

/// One argument of a call: positional, or by name through `kw`.
struct Argument {
  template <class T>
    requires(!std::is_same_v<std::decay_t<T>, Argument>)
  Argument(T&& positional) : value(std::forward<T>(positional)) {}

  c10::IValue value{};
  std::string name{};
};

/// An argument given by name: `kw("keepdim", true)`.
Argument kw(std::string name, Argument value);

/// Orders `args` as the subject takes them, fills in defaults and converts to the schema's types:
/// an integer for a `float` or an `int[N]`, a number for a tensor. Throws if they do not fit.
Sample make_sample(const Subject& subject, std::string name, std::vector<Argument> args);

/// The range of a tensor's random values. A complex tensor has both parts in it.
struct Domain {
  double low = -2;
  double high = 2;
  double min_magnitude = 0;  ///< Keeps values this far from zero.
};

/// Makes an entry's samples for one dtype. Its random numbers depend on the seed alone.
class SampleBuilder {
 public:
  /// The sample that `add` made.
  class Added {
   public:
    /// Marks a point where the function has a kink or a jump, which gradcheck then leaves out.
    Added nonsmooth(std::string why);
    Added unused_outputs(Ints outputs);
    /// Asks for the variations that an entry's first sample always gets.
    Added vary();

   private:
    friend class SampleBuilder;
    explicit Added(Sample& sample) : sample_(&sample) {}
    Sample* sample_;
  };

  SampleBuilder(const Subject& subject, c10::ScalarType dtype, uint64_t seed);

  const Subject& subject() const { return *subject_; }
  c10::ScalarType dtype() const { return dtype_; }
  bool is_complex() const { return c10::isComplexType(dtype_); }

  /// Random values in the builder's dtype. Requires grad, where the dtype can.
  at::Tensor tensor(at::IntArrayRef sizes, Domain domain = {});
  /// Like `tensor`, but real even when the builder's dtype is complex.
  at::Tensor real(at::IntArrayRef sizes, Domain domain = {});
  /// Like `tensor`, but does not require grad.
  at::Tensor constant(at::IntArrayRef sizes, Domain domain = {});
  /// Like `tensor`, with these values in row-major order.
  at::Tensor values(at::IntArrayRef sizes, const Doubles& values) const;
  /// Random int64 values in [0, below).
  at::Tensor indices(at::IntArrayRef sizes, int64_t below);
  /// Like `indices`, with no value twice.
  at::Tensor distinct_indices(at::IntArrayRef sizes, int64_t below);
  /// Random booleans. With two elements or more, both values occur.
  at::Tensor mask(at::IntArrayRef sizes);

  template <class... Args>
  Added add(std::string name, Args&&... args) {
    return add_arguments(std::move(name), {Argument(std::forward<Args>(args))...});
  }
  Added add_arguments(std::string name, std::vector<Argument> args);

  const std::vector<Sample>& samples() const { return samples_; }

 private:
  uint64_t next_seed();

  const Subject* subject_;
  c10::ScalarType dtype_;
  uint64_t seed_;
  std::vector<Sample> samples_;
};

/// These int64 values, in row-major order.
at::Tensor integers(at::IntArrayRef sizes, const Ints& values);

/// The same values with gaps between them in memory, and a storage offset.
at::Tensor noncontiguous(const at::Tensor& tensor);

}  // namespace cct
