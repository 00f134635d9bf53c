#pragma once

#include <cct/sample.h>

namespace cct {

// A seed of its own for each name, the same on every platform and in every process.
uint64_t derive_seed(uint64_t seed, std::string_view name);

// SplitMix64. Unlike the standard distributions, its numbers are the same with every library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next();
  int64_t below(int64_t bound);
  double uniform(double low = 0, double high = 1);

  // A contiguous CPU tensor of any dtype, made without the dispatcher's generators.
  at::Tensor tensor(at::IntArrayRef sizes, c10::ScalarType dtype, Domain domain = {});

  // A gradient or tangent for `like`, with its sizes, dtype, device and layout. No element is near
  // zero, which would hide that element's derivative.
  at::Tensor direction(const at::Tensor& like);

 private:
  uint64_t state_;
};

// Puts the default CPU generator back as it was when the scope ends.
class GeneratorScope {
 public:
  explicit GeneratorScope(uint64_t seed);
  GeneratorScope(const GeneratorScope&) = delete;
  GeneratorScope& operator=(const GeneratorScope&) = delete;
  ~GeneratorScope();

  void reseed(uint64_t seed) { seed_ = seed; }  // From the next rewind on.

  // Returns the generator to the seed, so that the next run draws what the last one drew.
  void rewind() const;

  // Whether anything has been drawn since the last rewind.
  bool was_used() const;

  // Notes where the generator is, for `return_to_mark`. Returns `was_used`.
  bool mark();
  void return_to_mark() const;

 private:
  struct Saved;
  uint64_t seed_;
  std::unique_ptr<Saved> saved_;
  std::unique_ptr<Saved> mark_;  // Null for the seed.
};

}  // namespace cct
