#include <utility>
// Boost 1.74's Asio needs that one first.
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>

#include <optional>

#include "bench/client.h"

namespace knacos::bench {
namespace {

namespace http = boost::beast::http;

class HttpClient final : public Client, public net::Stream::Reader, public std::enable_shared_from_this<HttpClient> {
 public:
  explicit HttpClient(ClientOptions options) : options_(std::move(options)) {}

  void Dial() {
    stream_ = options_.dial();
    ++unclosed_streams_;
    stream_->Read(shared_from_this());
  }

  void Call(const Request& request, OnMessage on_reply) override {
    on_reply_ = std::move(on_reply);
    parser_.emplace();
    parser_->eager(true);
    const std::string_view name = request.name;
    const std::string_view method = name.substr(0, name.find(' '));
    const bool has_body = method == "POST";
    std::string& out = stream_->output();
    out.append(method).append(" /nacos").append(name.substr(method.size() + 1)).append("?");
    if (!has_body) out += request.body;
    if (!options_.token.empty()) out.append(has_body ? "" : "&").append("accessToken=").append(options_.token);
    out.append(" HTTP/1.1\r\nHost: ").append(options_.authority).append("\r\nUser-Agent: knacos-bench\r\n");
    if (has_body) {
      fmt::format_to(std::back_inserter(out),
                     "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\r\n{}",
                     request.body.size(), request.body);
    } else {
      out += "\r\n";
    }
    stream_->Flush();
  }

  void Close() override {
    closed_ = true;
    stream_->Close();
  }

  void OnData(std::string_view data) override {
    if (!parser_) return Break("the server sent HTTP that nobody asked for");
    input_ += data;
    boost::beast::error_code error;
    while (!input_.empty() && !parser_->is_done() && !error) {
      input_.erase(0, parser_->put(boost::asio::buffer(input_), error));
    }
    if (error && error != http::error::need_more) return Break("a reply is not HTTP: " + error.message());
    if (!parser_->is_done()) return;
    const http::response<http::string_body> response = parser_->release();
    parser_.reset();
    if (!response.keep_alive()) {
      stream_->Close();
      Dial();
    }
    std::exchange(on_reply_,
                  nullptr)({.http_status = static_cast<int>(response.result_int()), .body = response.body()});
  }

  void OnClosed() override {
    if (--unclosed_streams_ == 0) Break("the server closed an HTTP connection");
  }

 private:
  void Break(std::string_view reason) {
    if (!std::exchange(closed_, true)) options_.on_broken(reason);
  }

  net::StreamPtr stream_;
  int unclosed_streams_ = 0;
  const ClientOptions options_;
  std::optional<http::response_parser<http::string_body>> parser_;  // Set while a call is in flight.
  std::string input_;
  OnMessage on_reply_;
  bool closed_ = false;
};

}  // namespace

ClientPtr StartHttpClient(ClientOptions options) {
  auto client = std::make_shared<HttpClient>(std::move(options));
  client->Dial();
  return client;
}

}  // namespace knacos::bench
