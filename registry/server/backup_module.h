#pragma once

namespace knacos::server {

// Runs `knacos-registry backup ...` or `knacos-registry restore ...`, as argv[1] says, and returns the exit status.
int RunBackupCommand(int argc, const char* const* argv);

}  // namespace knacos::server
