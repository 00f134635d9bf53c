#include "exec/guarded_memory.h"

#include <absl/cleanup/cleanup.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "exec/breadcrumbs.h"
#include "exec/device_memory.h"

namespace cct {
namespace {

using With = GuardedMemory::With;
using Bytes = std::span<uint8_t>;

// A tensor ends in the middle of its stretch of addresses.
constexpr size_t kStretch = 4 * GuardedMemory::kLargestTensor;
constexpr size_t kStretches = 2048;
constexpr size_t kMargin = 512;
constexpr size_t kMostPagesTouched = 64;

bool is_placing_tightly = false;
bool is_guarding = false;

uint8_t filler(With with, const uint8_t& byte) {
  if (with == With::Zeros) return 0;
  return reinterpret_cast<uintptr_t>(&byte) % 2 == 0 ? 0xf8 : 0x7f;
}

void fill(Bytes bytes, With with) {
  for (uint8_t& byte : bytes) byte = filler(with, byte);
}

bool is_filled(Bytes bytes, With with) {
  uint8_t difference = 0;
  for (const uint8_t& byte : bytes) difference |= byte ^ filler(with, byte);
  return difference == 0;
}

class Arena final : public c10::Allocator {
 public:
  // Never released, nor uninstalled: an operator may keep a tensor for good.
  static Arena& get() {
    static auto* const arena = new Arena();
    return *arena;
  }

  c10::DataPtr allocate(size_t size) override {
    if (!setup || size == 0) return usual_->allocate(size);
    const std::scoped_lock lock(mutex_);
    const size_t room = std::bit_ceil(std::max(size + kMargin + c10::gAlignment, page_));
    std::vector<size_t>& spare = spare_[room];
    const bool has_no_guard = size > GuardedMemory::kLargestTensor || bytes_ + room > kStretch ||
                              (spare.empty() && blocks_.size() == kStretches);
    const bool takes_more = setup->most_bytes > GuardedMemory::kLargestTensor;
    has_refused = size > setup->most_bytes || (has_no_guard && !takes_more) || has_refused;
    TORCH_CHECK(!has_refused, "it allocates too much for a search");
    if (has_no_guard) return usual_->allocate(size);
    if (spare.empty()) spare.push_back(add_block(room));
    Block& block = blocks_[spare.back()];
    spare.pop_back();
    bytes_ += room;
    const size_t slack = setup->is_tight || is_placing_tightly
                             ? 0
                             : (c10::gAlignment - (size % c10::gAlignment)) % c10::gAlignment;
    block.data = {block.end - slack - size, size};
    block.outside = setup->outside;
    fill(block.data, setup->inside);
    for (const Bytes margin : block.margins()) fill(margin, block.outside);
    return {block.data.data(), block.data.data(), raw_deleter(), c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) { get().release(static_cast<uint8_t*>(data)); };
  }

  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }

  // Safe in a signal handler. Whether the access may be made again.
  bool let_through(uint8_t* address) {
    if (!owns(address) || touched_count_ == touched_.size()) return false;
    uint8_t* page = address - (reinterpret_cast<uintptr_t>(address) % page_);
    const bool is_write = std::ranges::count(touched(), page) > 0;
    const size_t number = (address - base_) / kStretch;
    // A page is first opened for reading, so only a write comes here twice.
    note({is_write, number < blocks_.size() ? blocks_[number].data.data() : nullptr});
    // The access is in a kernel's own code, which holds no lock that this takes.
    if (setup && setup->finds_stack && thread == std::this_thread::get_id() && overrun &&
        overrun->stack.empty()) {
      overrun->stack = capture_stack();
    }
    touched_[touched_count_++] = page;
    return mprotect(page, page_, is_write ? PROT_READ | PROT_WRITE : PROT_READ) == 0;
  }

  void note(const GuardedMemory::Overrun& found) {
    if (!setup) return;
    if (setup->is_fatal) std::abort();
    leave_breadcrumb(GuardedMemory::kPhase);
    if (!overrun) overrun = found;
    if (overrun->data == found.data) overrun->is_write = overrun->is_write || found.is_write;
  }

  void inspect_all() {
    const std::scoped_lock lock(mutex_);
    for (Block& block : blocks_) inspect(block);
  }

  void close_guards() {
    for (uint8_t* page : touched()) {
      madvise(page, page_, MADV_DONTNEED);
      if (!is_in_block(page)) mprotect(page, page_, PROT_NONE);
    }
    touched_count_ = 0;
    overrun.reset();
  }

  std::optional<GuardedMemory::Setup> setup;
  std::optional<GuardedMemory::Overrun> overrun;
  struct sigaction outer_action{};
  std::thread::id thread;
  bool has_refused = false;

 private:
  struct Block {
    std::array<Bytes, 2> margins() const {
      return {Bytes(data.data() - kMargin, kMargin), Bytes(data.data() + data.size(), end)};
    }

    uint8_t* end = nullptr;
    size_t room = 0;
    Bytes data{};  // Empty while it is spare.
    With outside = With::Zeros;
  };

  Arena() {
    void* memory = mmap(nullptr, kStretch * kStretches, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TORCH_CHECK(memory != MAP_FAILED, "the search cannot reserve its addresses: lift ulimit -v");
    base_ = static_cast<uint8_t*>(memory);
    blocks_.reserve(kStretches);
    c10::SetCPUAllocator(this);
  }

  std::span<uint8_t*> touched() { return std::span(touched_).first(touched_count_); }

  bool owns(const uint8_t* address) const {
    return address >= base_ && address < base_ + (kStretch * kStretches);
  }

  bool is_in_block(const uint8_t* address) const {
    const size_t number = (address - base_) / kStretch;
    return number < blocks_.size() && address < blocks_[number].end &&
           address >= blocks_[number].end - blocks_[number].room;
  }

  size_t add_block(size_t room) {
    uint8_t* end = base_ + (blocks_.size() * kStretch) + (kStretch / 2);
    TORCH_CHECK(mprotect(end - room, room, PROT_READ | PROT_WRITE) == 0, "out of memory");
    blocks_.push_back({end, room});
    return blocks_.size() - 1;
  }

  void inspect(Block& block) {
    if (block.data.empty()) return;
    for (const Bytes margin : block.margins()) {
      if (is_filled(margin, block.outside)) continue;
      fill(margin, block.outside);
      note({true, block.data.data()});
    }
  }

  void release(uint8_t* data) {
    if (!owns(data)) return usual_->raw_deallocate(data);
    const std::scoped_lock lock(mutex_);
    const size_t number = (data - base_) / kStretch;
    Block& block = blocks_[number];
    inspect(block);
    block.data = {};
    bytes_ -= block.room;
    spare_[block.room].push_back(number);
  }

  c10::Allocator* usual_ = c10::GetCPUAllocator();
  size_t page_ = sysconf(_SC_PAGESIZE);
  uint8_t* base_ = nullptr;
  std::mutex mutex_;
  std::vector<Block> blocks_;
  std::map<size_t, std::vector<size_t>> spare_;  // By room.
  size_t bytes_ = 0;
  std::array<uint8_t*, kMostPagesTouched> touched_{};
  size_t touched_count_ = 0;
};

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  Arena& arena = Arena::get();
  const bool is_an_access = info->si_code > 0;
  if (is_an_access && arena.let_through(static_cast<uint8_t*>(info->si_addr))) return;
  sigaction(signal, &arena.outer_action, nullptr);
  if (!is_an_access) std::raise(signal);  // An access is made again anyway.
}

}  // namespace

GuardedMemory::GuardedMemory(Setup setup) {
  Arena& arena = Arena::get();
  arena.setup = setup;
  arena.thread = std::this_thread::get_id();
  is_guarding = true;
  if (setup.is_fatal) return;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | (setup.finds_stack ? 0 : SA_ONSTACK);
  sigaction(SIGSEGV, &action, &arena.outer_action);
}

GuardedMemory::~GuardedMemory() {
  Arena& arena = Arena::get();
  if (!std::exchange(arena.setup, std::nullopt).value_or(Setup{}).is_fatal) {
    sigaction(SIGSEGV, &arena.outer_action, nullptr);
  }
  arena.close_guards();
  forget_tails();
  arena.has_refused = is_guarding = false;
}

void GuardedMemory::place_tightly(c10::function_ref<void()> make) {
  is_placing_tightly = true;
  const absl::Cleanup restore = [] { is_placing_tightly = false; };
  make();
}

std::optional<GuardedMemory::Overrun> GuardedMemory::overrun() {
  Arena::get().inspect_all();
  if (const void* data = find_overwritten_tail())
    Arena::get().note({.is_write = true, .data = data});
  return Arena::get().overrun;
}

bool GuardedMemory::has_refused() { return Arena::get().has_refused; }

bool GuardedMemory::is_on() { return is_guarding; }

With GuardedMemory::outside() { return Arena::get().setup.value().outside; }

bool GuardedMemory::has_overread() {
  const std::optional<Overrun>& overrun = Arena::get().overrun;
  return overrun && !overrun->is_write;
}

void GuardedMemory::forgive() { Arena::get().close_guards(); }

}  // namespace cct
