#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace knacos {

// Lower-case hexadecimal.
std::string Hex(std::string_view bytes);
std::string Md5Hex(std::string_view data);

// Raw bytes.
std::string Sha256(std::string_view data);
std::string HmacSha256(std::string_view key, std::string_view data);

// From the system's secure generator.
std::string RandomBytes(size_t count);
uint64_t RandomId();

// Takes a time that does not depend on where the two differ.
bool SecretsEqual(std::string_view a, std::string_view b);

}  // namespace knacos
