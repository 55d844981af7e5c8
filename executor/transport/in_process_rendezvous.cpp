/// The only file of the library that includes Asio, which is slow to compile.

#include "executor/transport/in_process_rendezvous.h"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

namespace sluice {
namespace {

class InProcessRendezvous final : public Rendezvous {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }

  void send(int /*task*/, std::string message) override {
    boost::asio::post(
        queue_, [this, message = std::move(message)]() mutable { arrived_ = std::move(message); });
  }

  std::optional<std::string> receive() override {
    queue_.restart();
    queue_.poll_one();
    return std::exchange(arrived_, std::nullopt);
  }

  bool have_all_finished() override { return true; }

 private:
  std::optional<std::string> arrived_;
  boost::asio::io_context queue_;
};

}  // namespace

std::unique_ptr<Rendezvous> in_process_rendezvous() {
  return std::make_unique<InProcessRendezvous>();
}

}  // namespace sluice
