#include "common/json_text.h"

#include <rapidjson/writer.h>

namespace knacos {
namespace {

// RapidJSON's concept of an output stream.
struct StringAppender {
  using Ch = char;
  void Put(char c) { out += c; }
  void Flush() {}

  std::string& out;
};

}  // namespace

void AppendJsonString(std::string& out, std::string_view text) {
  StringAppender appender{out};
  rapidjson::Writer(appender).String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

std::string JsonString(std::string_view text) {
  std::string out;
  out.reserve(text.size() + 2);
  AppendJsonString(out, text);
  return out;
}

}  // namespace knacos
