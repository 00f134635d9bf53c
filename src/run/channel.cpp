#include "run/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/checks.h"
#include "report/json.h"

namespace cct {
namespace {

constexpr size_t kHeaderSize = sizeof(Packet) + sizeof(uint64_t);

class Writer {
 public:
  template <class Number>
  void operator()(const Number& number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
  }
  void operator()(const std::vector<std::string>& texts) {
    (*this)(texts.size());
    for (const std::string& text : texts) (*this)(text);
  }

  std::string bytes;
};

// Stays within its bytes even if a worker with a corrupt heap wrote them.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class Number>
  void operator()(Number& number) {
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
  }
  void operator()(std::string& text) { text = take(size()); }
  void operator()(std::vector<std::string>& texts) {
    texts.resize(size());
    for (std::string& text : texts) (*this)(text);
  }

 private:
  size_t size() {
    size_t size = 0;
    (*this)(size);
    return std::min(size, rest_.size());
  }
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

// Nearly every result has no findings, and is sent field by field. The binding stops compiling
// when `Result` gains a member.
template <class AnyResult, class Visit>
void visit_plain_fields(AnyResult& result, Visit& visit) {
  auto& [name, op, check, verdict, reason, slots, permutations, left_out, exhaustive, findings,
         operators, seconds] = result;
  [&](auto&... fields) { (visit(fields), ...); }(name, op, check, verdict, reason, slots,
                                                 permutations, left_out, exhaustive, operators,
                                                 seconds);
}

Result decode_result(Packet kind, std::string_view payload) {
  if (kind == Packet::PlainResult) {
    Result result;
    Reader reader(payload);
    visit_plain_fields(result, reader);
    return result;
  }
  absl::StatusOr<Result> result = result_from_json(payload);
  if (result.ok()) return *std::move(result);
  return verdict_because(Verdict::Crash, "the worker sent a result that cannot be read: " +
                                             std::string(result.status().message()));
}

}  // namespace

void StoredName::assign(const ItemName& name) {
  name_.assign(name.name);
  op_.assign(name.op);
  check_.assign(name.check);
}

void Outbox::write(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t used = end_ - begin_;
    const size_t copied = bytes.copy(bytes_.data() + used, bytes_.size() - used);
    end_ += copied;
    bytes.remove_prefix(copied);
    if (!bytes.empty()) flush(socket);
  }
}

void Outbox::flush(int socket) {
  std::string_view rest(bytes_.data(), end_ - begin_);
  while (!rest.empty()) {
    const ssize_t sent = ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) _exit(1);
    if (sent > 0) rest.remove_prefix(sent);
  }
  begin_ = end_.load();
}

std::string_view Outbox::unsent(uint64_t received) const {
  if (received < begin_ || received > end_ || end_ - begin_ > bytes_.size()) return {};
  return {bytes_.data() + (received - begin_), end_ - received};
}

std::string encode(Packet kind, std::string_view payload) {
  Writer writer;
  writer.bytes.reserve(kHeaderSize + payload.size());
  writer(kind);
  writer(uint64_t{payload.size()});
  writer.bytes += payload;
  return std::move(writer.bytes);
}

std::string encode(const Result& result) {
  if (!result.findings.empty()) return encode(Packet::JsonResult, result_to_json(result));
  Writer writer;
  visit_plain_fields(result, writer);
  return encode(Packet::PlainResult, writer.bytes);
}

bool decode(std::string& stream, UnitOutput& output) {
  std::string_view rest = stream;
  bool done = false;
  while (!done && rest.size() >= kHeaderSize) {
    Packet kind{};
    uint64_t size = 0;
    Reader header(rest);
    header(kind);
    header(size);
    if (rest.size() - kHeaderSize < size) break;
    const std::string_view payload = rest.substr(kHeaderSize, size);
    rest.remove_prefix(kHeaderSize + size);
    if (kind == Packet::UnitDone) {
      done = true;
    } else if (kind == Packet::Message) {
      output.messages.emplace_back(payload);
    } else {
      output.results.push_back(decode_result(kind, payload));
    }
  }
  stream.erase(0, stream.size() - rest.size());
  return done;
}

Result named(Result result, const ItemName& name) {
  if (result.name.empty()) result.name = name.name;
  if (result.op.empty()) result.op = name.op;
  if (result.check.empty()) result.check = name.check;
  return result;
}

}  // namespace cct
