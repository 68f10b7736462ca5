#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"
#include "registry/cluster/cold_start.h"
#include "registry/naming/service_settings.h"

// Naming's durable records, as docs/distro.md describes them. Decoding refuses a newer format by its number.
namespace knacos::directory {

// What a record's name says. A service's has no instance, and a persistent instance's has no cluster.
struct RecordName {
  static Result<RecordName> Parse(std::string_view text);
  std::string ToString() const;

  naming::ServiceKey service;
  std::optional<naming::InstanceKey> instance;
};

std::string EncodeRecord(const naming::ServiceSettings& settings);
std::string EncodeRecord(const naming::Instance& instance);
std::string EncodeRecord(const naming::Override& value);
std::string EncodeRecord(cluster::Providers providers);

Status DecodeRecord(std::string_view text, naming::ServiceSettings& settings);
Status DecodeRecord(std::string_view text, naming::Instance& instance);
Status DecodeRecord(std::string_view text, naming::Override& value);
Status DecodeRecord(std::string_view text, cluster::Providers& providers);

}  // namespace knacos::directory
