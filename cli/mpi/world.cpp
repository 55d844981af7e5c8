/// The only file that uses MPI. Its calls go unchecked, since by default one that fails prints why
/// and ends every rank.

#include "mpi/world.h"

#include <climits>
#include <deque>
#include <list>
#include <stdexcept>

#include <mpi.h>

namespace sluice::cli {
namespace {

/// A send or receive in progress. MPI uses its bytes until it completes, so it must not move.
struct PendingMessage {
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

bool is_complete(MPI_Request& request) {
  int flag = 0;
  MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  return flag != 0;
}

class MpiWorld final : public World {
 public:
  MpiWorld() {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    if (threading < MPI_THREAD_SERIALIZED) {
      throw std::runtime_error("this MPI cannot be used from more than one thread");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int task, std::string message) override {
    if (message.size() > INT_MAX) {
      throw std::length_error("a tensor that goes to another rank must be under 2 GiB");
    }
    PendingMessage& pending = outgoing_.emplace_back(PendingMessage{std::move(message)});
    MPI_Isend(pending.bytes.data(), static_cast<int>(pending.bytes.size()), MPI_BYTE, task, 0,
              MPI_COMM_WORLD, &pending.request);
  }

  std::optional<std::string> receive() override {
    forget_sent();
    while (start_receiving()) {
    }
    if (incoming_.empty() || !is_complete(incoming_.front().request)) return std::nullopt;
    std::string message = std::move(incoming_.front().bytes);
    incoming_.pop_front();
    return message;
  }

  bool have_all_finished() override {
    forget_sent();
    if (barrier_ == MPI_REQUEST_NULL) {
      if (!outgoing_.empty()) return false;
      MPI_Ibarrier(MPI_COMM_WORLD, &barrier_);
    }
    return is_complete(barrier_);
  }

  void leave() override { MPI_Finalize(); }

 private:
  void forget_sent() {
    outgoing_.remove_if([](PendingMessage& pending) { return is_complete(pending.request); });
  }

  bool start_receiving() {
    int has_come = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &message, &status);
    if (has_come == 0) return false;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    PendingMessage& pending = incoming_.emplace_back(PendingMessage{std::string(size, '\0')});
    MPI_Imrecv(pending.bytes.data(), size, MPI_BYTE, &message, &pending.request);
    return true;
  }

  int rank_ = 0;
  int size_ = 0;
  std::list<PendingMessage> outgoing_;
  std::deque<PendingMessage> incoming_;
  MPI_Request barrier_ = MPI_REQUEST_NULL;
};

}  // namespace

World* sluice_join_world() { return new MpiWorld; }

}  // namespace sluice::cli
