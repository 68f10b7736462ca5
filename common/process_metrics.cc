#include "common/process_metrics.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <memory>

#include "common/files.h"
#include "common/text.h"

namespace knacos {
namespace {

const WallMillis kProcessStart = SystemClock().Wall();

int64_t OpenDescriptorCount() {
  constexpr const char* kFolder = "/proc/self/fd";
  // Linux 6.2 and later give the count as the folder's size, which saves a walk past every connection.
  if (struct stat status{}; stat(kFolder, &status) == 0 && status.st_size > 0) return status.st_size;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(kFolder), closedir);
  if (!folder) return 0;
  int64_t count = -1;  // Less the one that reads the folder.
  while (const dirent* entry = readdir(folder.get())) count += entry->d_name[0] == '.' ? 0 : 1;
  return count;
}

}  // namespace

Duration ProcessCpuTime() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::duration_cast<Duration>(std::chrono::seconds(used.tv_sec) +
                                              std::chrono::nanoseconds(used.tv_nsec));
}

void AddProcessSeries(Metrics& page) {
  const auto gauge = [&page](const char* name, const char* help, auto value) {
    page.Gauge(name, help).Set(static_cast<double>(value));
  };
  page.Counter("process_cpu_seconds_total", "User and system CPU time.").Increment(ToSeconds(ProcessCpuTime()));
  gauge("process_start_time_seconds", "When the process started.", static_cast<double>(kProcessStart) / 1000);
  gauge("process_open_fds", "Open file descriptors.", OpenDescriptorCount());
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    gauge("process_max_fds", "The limit on open file descriptors.", files.rlim_cur);
  }

  const Result<std::string> stat = ReadFile("/proc/self/stat");
  if (!stat.ok()) return;
  // Fields are numbered as in proc(5). The second is the program's name, which may hold spaces.
  const std::vector<std::string_view> from_second = Split(std::string_view(*stat).substr(stat->rfind(')')), ' ');
  const auto field = [&](size_t number) { return ParseNumber<int64_t>(from_second.at(number - 2)).value_or(0); };
  gauge("process_threads", "Threads.", field(20));
  gauge("process_virtual_memory_bytes", "Address space in use.", field(23));
  gauge("process_resident_memory_bytes", "Memory in use.", field(24) * sysconf(_SC_PAGESIZE));
}

}  // namespace knacos
