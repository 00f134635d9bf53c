#include "run/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "subject/checks.h"
#include "subject/codec.h"
#include "subject/severity.h"

namespace cct {
namespace {

struct Header {
  Packet kind{};
  uint64_t size = 0;
};

Result decode_result(std::string_view payload) try {
  rapidjson::GenericDocument<rapidjson::UTF8<>, rapidjson::CrtAllocator> json;
  json.Parse<rapidjson::kParseFullPrecisionFlag>(payload.data(), payload.size());
  Result result;
  from_json(json, result);
  return result;
} catch (const std::exception& error) {
  // As from a worker whose heap is corrupt.
  return verdict_because(Verdict::Crash,
                         "the worker sent a result that cannot be read: " + message_of(error));
}

}  // namespace

void StoredName::assign(const ItemName& name) {
  for (size_t i = 0; i < parts_.size(); ++i) parts_[i].assign(name.*kNameParts[i].first);
}

ItemName StoredName::view() const {
  ItemName name;
  for (size_t i = 0; i < parts_.size(); ++i) name.*kNameParts[i].first = parts_[i].view();
  return name;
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
  const Header header{kind, payload.size()};
  return absl::StrCat(std::string_view(reinterpret_cast<const char*>(&header), sizeof header),
                      payload);
}

std::string encode(const Result& result) {
  return encode(Packet::Result, to_bytes(to_json(result)));
}

bool decode(std::string& stream, UnitOutput& output) {
  std::string_view rest = stream;
  bool done = false;
  for (Header header; !done && rest.size() >= sizeof header;) {
    std::memcpy(&header, rest.data(), sizeof header);
    if (rest.size() - sizeof header < header.size) break;
    const std::string_view payload = rest.substr(sizeof header, header.size);
    rest.remove_prefix(sizeof header + header.size);
    done = header.kind == Packet::UnitDone;
    if (header.kind == Packet::Message) {
      output.messages.emplace_back(payload);
    } else if (!done) {
      output.results.push_back(decode_result(payload));
    }
  }
  stream.erase(0, stream.size() - rest.size());
  return done;
}

Result named(Result result, const ItemName& name) {
  for (const auto& [part, field] : kNameParts) {
    if ((result.*field).empty()) result.*field = name.*part;
  }
  assign_severities(result);
  return result;
}

}  // namespace cct
