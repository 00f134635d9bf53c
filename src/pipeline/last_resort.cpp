#include "pipeline/last_resort.h"

namespace cct {
namespace {

std::function<void()>& last_resort() {
  static std::function<void()> write_reports;
  return write_reports;
}

}  // namespace

void set_last_resort(std::function<void()> write_reports) {
  const auto held = hold_reports();
  last_resort() = std::move(write_reports);
}

void take_last_resort() {
  const auto held = hold_reports();
  if (const std::function<void()> write_reports = last_resort()) write_reports();
}

std::unique_lock<std::recursive_mutex> hold_reports() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

}  // namespace cct
