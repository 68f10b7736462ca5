#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "registry/cluster/messages.h"
#include "registry/naming/ephemeral_clients.h"

// Distro's messages as bytes. Decoding gives nothing for bytes that are malformed, or that only a newer release knows.
namespace knacos::directory {

struct ForwardedWrite {
  naming::AddressWrite write;
  // By then the sender has taken the write itself. Applying it later could undo what the client has done since.
  naming::ClusterMicros not_after = 0;
};

std::string EncodeMessage(naming::Incarnation from, const cluster::Message::Body& body);
std::optional<cluster::Message> DecodeMessage(std::string_view bytes);

std::string EncodeForwardedWrite(const ForwardedWrite& forwarded);
std::optional<ForwardedWrite> DecodeForwardedWrite(std::string_view bytes);

// Null is the empty string.
std::string EncodeRegistration(const naming::RegistrationPtr& registration);
naming::RegistrationPtr DecodeRegistration(std::string_view bytes);

}  // namespace knacos::directory
