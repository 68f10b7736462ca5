#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "common/crypto.h"
#include "kube/client.h"

namespace knacos::kube {

struct Answer {
  int status = 200;  // 0: no answer at all.
  std::string body;
  http_client::Headers headers;
  Duration takes{};  // Moves the clock.
};

// Gives scripted answers in order, and streams a byte at a time. With none left, a request waits for one.
class FakeServer {
 public:
  std::unique_ptr<Client> Connect(Config config = {}) {
    if (config.server.empty()) config.server = "https://api:6443";
    const auto transports = [this](http_client::Options given) -> Result<std::unique_ptr<http_client::Transport>> {
      options.push_back(std::move(given));
      return std::make_unique<Transport>(*this);
    };
    return *Client::New(std::move(config), "tester", clock, transports);
  }

  void Script(std::initializer_list<Answer> answers) {
    const std::lock_guard lock(mutex_);
    answers_.insert(answers_.end(), answers);
    changed_.notify_all();
  }

  // Waits until that many requests have been made, and returns them all.
  std::vector<http_client::Request> Requests(size_t count = 0) {
    std::unique_lock lock(mutex_);
    EXPECT_TRUE(changed_.wait_for(lock, 1min, [&] { return requests_.size() >= count; }));
    return requests_;
  }

  ManualClock clock;
  std::vector<http_client::Options> options;  // Of each transport made.
  std::stop_source stop_when_exhausted;

 private:
  class Transport final : public http_client::Transport {
   public:
    explicit Transport(FakeServer& server) : server_(server) {}

    void Send(http_client::Request request, std::stop_token stop, Done done) override {
      done(server_.Next(std::move(request), stop));
    }

    Result<http_client::Response> Stream(http_client::Request request, std::stop_token stop,
                                         const OnData& on_data) override {
      Result<http_client::Response> response = server_.Next(std::move(request), stop);
      if (!response.ok() || response->status != 200) return response;
      for (const char byte : std::exchange(response->body, {})) {
        if (!on_data({&byte, 1})) break;
      }
      return response;
    }

   private:
    FakeServer& server_;
  };

  Result<http_client::Response> Next(http_client::Request request, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    requests_.push_back(std::move(request));
    changed_.notify_all();
    if (answers_.empty()) stop_when_exhausted.request_stop();
    if (!changed_.wait(lock, stop, [this] { return !answers_.empty(); })) return Status::Unavailable("cancelled");
    const Answer answer = answers_.front();
    answers_.pop_front();
    if (answer.takes > Duration()) clock.Advance(answer.takes);
    if (answer.status == 0) return Status::Unavailable("refused");
    return http_client::Response{answer.status, answer.headers, answer.body};
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Answer> answers_;
  std::vector<http_client::Request> requests_;
};

// A folder that lasts as long as the test.
class Folder {
 public:
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string Path(const std::string& name) const { return path_ / name; }

  std::string Write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name) << text;
    return Path(name);
  }

 private:
  const std::filesystem::path path_ = std::filesystem::temp_directory_path() / ("knacos-" + Hex(RandomBytes(8)));
};

}  // namespace knacos::kube
