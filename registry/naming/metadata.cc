#include "registry/naming/metadata.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "common/input_limits.h"
#include "common/text.h"

namespace knacos::naming {
namespace {

using EntrySizes = std::array<uint32_t, 2>;

Status BadMetadata(std::string_view rule) {
  constexpr int kNacosCode = 21002;
  return Status::Invalid(fmt::format("Param 'metadata' is illegal, {}.", rule)).WithNacosCode(kNacosCode);
}

}  // namespace

Metadata::Entry Metadata::Iterator::operator*() const {
  EntrySizes sizes{};
  std::memcpy(sizes.data(), at_, sizeof sizes);
  const char* key = at_ + sizeof sizes;
  return {{key, sizes[0]}, {key + sizes[0], sizes[1]}};
}

Metadata::Iterator& Metadata::Iterator::operator++() {
  const std::string_view value = (**this).second;
  at_ = value.data() + value.size();
  return *this;
}

std::pair<size_t, size_t> Metadata::Locate(std::string_view key) const {
  Iterator at = begin();
  while (at != end() && (*at).first < key) ++at;
  const bool found = at != end() && (*at).first == key;
  return {at.at_ - packed_.data(), found ? std::next(at).at_ - at.at_ : 0};
}

void Metadata::Set(std::string_view key, std::string_view value) {
  const auto [offset, old_size] = Locate(key);
  const EntrySizes sizes = {static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size())};
  // Made anew, since a string that grows in place keeps up to as much again in reserve.
  std::string next(packed_.size() - old_size + sizeof sizes + key.size() + value.size(), '\0');
  next.clear();
  next.append(packed_, 0, offset).append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  next.append(key).append(value).append(packed_, offset + old_size);
  packed_.swap(next);
}

Status Metadata::Add(std::string_view key, std::string_view value) {
  Set(key, value);
  if (std::cmp_greater(size(), input_limits.metadata_keys)) {
    return BadMetadata(
        fmt::format("it has more than the limit of {} keys (--max-metadata-keys)", input_limits.metadata_keys));
  }
  // No text has more characters than bytes, so most need not be counted.
  return std::cmp_greater(packed_.size(), input_limits.metadata_length) ? Validate(*this) : Status();
}

void Metadata::Erase(std::string_view key) {
  const auto [offset, size] = Locate(key);
  packed_.erase(offset, size);
}

std::string_view Metadata::Get(std::string_view key) const {
  const auto [offset, size] = Locate(key);
  return size == 0 ? std::string_view() : (*Iterator(packed_.data() + offset)).second;
}

Status Validate(const Metadata& metadata) {
  size_t length = 0;
  for (const auto& [key, value] : metadata) length += Utf16Length(key) + Utf16Length(value);
  if (std::cmp_less_equal(length, input_limits.metadata_length)) return {};
  return BadMetadata(
      fmt::format("its keys and values are longer than the limit of {} characters in all (--max-metadata-length)",
                  input_limits.metadata_length));
}

}  // namespace knacos::naming
