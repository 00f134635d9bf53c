#pragma once

#include <cct/result.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "exec/breadcrumbs.h"
#include "run/worker_pool.h"

// What passes between a worker and its parent.
namespace cct {

// Text of a bounded size, which can live in shared memory.
template <size_t Capacity>
class FixedText {
 public:
  void assign(std::string_view text) { size_ = text.copy(bytes_.data(), Capacity); }
  std::string_view view() const { return {bytes_.data(), std::min(size_, Capacity)}; }

 private:
  size_t size_ = 0;
  std::array<char, Capacity> bytes_;
};

inline constexpr std::array kNameParts = {
    std::pair(&ItemName::name, &Result::name),      std::pair(&ItemName::op, &Result::op),
    std::pair(&ItemName::check, &Result::check),    std::pair(&ItemName::entry, &Result::entry),
    std::pair(&ItemName::sample, &Result::sample),  std::pair(&ItemName::dtype, &Result::dtype),
    std::pair(&ItemName::variant, &Result::variant)};

class StoredName {
 public:
  void assign(const ItemName& name);
  ItemName view() const;

 private:
  std::array<FixedText<4096>, kNameParts.size()> parts_;
};

// The stream from a worker is buffered in shared memory. A result then costs no system call, and
// is still not lost when the worker dies.
class Outbox {
 public:
  void write(int socket, std::string_view bytes);
  void flush(int socket);

  // What a dead worker had written beyond the `received` bytes that came through its socket.
  std::string_view unsent(uint64_t received) const;

 private:
  // `bytes_` holds this part of the stream.
  std::atomic<uint64_t> begin_ = 0;
  std::atomic<uint64_t> end_ = 0;
  std::array<char, size_t{64} * 1024> bytes_;
};

// Everything that the parent may need once a worker is dead.
struct BlackBox {
  std::atomic<uint64_t> step = 0;  // Changes whenever the clock restarts.
  std::atomic<bool> in_item = false;
  uint64_t item = 0;  // Its place in the unit.
  bool fresh = true;  // Whether the worker has yet to finish an item.
  StoredName item_name;
  StoredName preparation_name;
  Breadcrumbs crumbs;

  int signal = 0;
  FixedText<1024> uncaught;  // The message of the exception that terminated the process.
  size_t depth = 0;
  std::array<uintptr_t, 256> stack;
  FixedText<size_t{32} * 1024> python_frames;  // As JSON.

  Outbox outbox;
};

// From the parent: run this unit, without its first `skip` items.
struct Assignment {
  uint64_t unit = 0;
  uint64_t skip = 0;
};

enum class Packet : uint64_t { Result, Message, UnitDone };

std::string encode(Packet kind, std::string_view payload);
std::string encode(const Result& result);

// Moves the whole packets at the front of `stream` to `output`. Returns whether the unit is done.
bool decode(std::string& stream, UnitOutput& output);

// Fills in the names and the severities that the result leaves empty.
Result named(Result result, const ItemName& name);

}  // namespace cct
