#include "running/ranks.h"

#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <future>
#include <sstream>
#include <thread>

#include <dlfcn.h>
#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/formats.h>

#include "terminal/console.h"

namespace sluice::cli {
namespace {

/// It is beside the command in a build, and among the libraries in an installation.
std::filesystem::path module_path() {
  const std::filesystem::path folder = std::filesystem::canonical("/proc/self/exe").parent_path();
  for (const auto& place : {folder, folder / SLUICE_MODULE_FOLDER}) {
    if (std::filesystem::exists(place / "sluice_mpi.so")) return place / "sluice_mpi.so";
  }
  throw Error("this sluice was built without MPI")
      .with_fix("install libopenmpi-dev and openmpi-bin, and configure and build it again");
}

std::unique_ptr<World> join_world() {
  // Open MPI's own modules look for its symbols among the global ones. It is never unloaded.
  void* module = dlopen(module_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = module != nullptr ? dlsym(module, "sluice_join_world") : nullptr;
  if (entry == nullptr) {
    throw Error(std::string("cannot load MPI: ") + dlerror()).with_fix("install openmpi-bin");
  }
  return std::unique_ptr<World>(reinterpret_cast<decltype(&sluice_join_world)>(entry)());
}

/// MPI's start waits for every rank, even one that was not given --mpi, and cannot be cancelled. So
/// at the time limit another thread ends the process.
std::unique_ptr<World> join_world_within(std::chrono::duration<double> timeout) {
  constexpr std::chrono::seconds time_to_start(10);
  std::jthread watchdog;
  std::promise<void> joining;  // Its destruction, on any way out, wakes the watchdog.
  watchdog = std::jthread([timeout = timeout + time_to_start, ended = joining.get_future()] {
    if (ended.wait_for(timeout) == std::future_status::ready) return;
    say(Error("timed out waiting for the other ranks to start")
            .with_fix("give every rank --mpi")
            .what());
    std::_Exit(exit_failure);
  });
  return join_world();
}

// A variable travels as its name, a zero and a .npy file. An empty message follows a rank's last.

void send_changes(World& world, const State& start, const State& state) {
  for (const std::string& name : state.names()) {
    const Tensor value = state.get(name);
    if (start.contains(name) && identical(start.get(name), value)) continue;
    world.send(0, name + '\0' + encode_npy(value));
  }
  world.send(0, "");
}

}  // namespace

Ranks::Ranks(bool uses_mpi, const RunOptions& limits) : limits_(limits) {
  if (uses_mpi) world_ = limits.timeout ? join_world_within(*limits.timeout) : join_world();
}

Ranks::~Ranks() {
  if (world_ && std::uncaught_exceptions() == 0) world_->leave();
}

void Ranks::expect_same(const std::vector<Setting>& settings) const {
  std::string own;
  for (const Setting& setting : settings) own += setting.value + '\0';
  std::istringstream first(broadcast(own));
  for (const Setting& setting : settings) {
    std::string expected;
    std::getline(first, expected, '\0');
    if (expected == setting.value) continue;
    throw Error(fmt::format("the ranks differ in {}: it is {} here, but {} on rank 0", setting.name,
                            setting.value, expected))
        .with_fix("give every rank the same command");
  }
}

void Ranks::gather(const State& start, State& state) const {
  if (!world_) return;
  if (!is_first()) send_changes(*world_, start, state);
  for (int senders = is_first() ? world_->size() - 1 : 0; senders > 0;) {
    const std::string message = next_message();
    if (message.empty()) {
      --senders;
    } else {
      const std::string_view bytes = message;
      const std::size_t end = bytes.find('\0');
      state.set(bytes.substr(0, end), decode_npy(bytes.substr(end + 1)));
    }
  }
  wait_for_all();
}

std::string Ranks::broadcast(const std::string& message) const {
  if (!world_) return message;
  for (int rank = 1; is_first() && rank < world_->size(); ++rank) world_->send(rank, message);
  const std::string first = is_first() ? message : next_message();
  wait_for_all();
  return first;
}

std::string Ranks::next_message() const {
  std::optional<std::string> message;
  wait_until([&] {
    message = world_->receive();
    return message.has_value();
  });
  return std::move(*message);
}

void Ranks::wait_for_all() const {
  wait_until([&] { return world_->have_all_finished(); });
}

void Ranks::wait_until(const std::function<bool()>& is_done) const {
  const auto start = std::chrono::steady_clock::now();
  for (; !is_done(); std::this_thread::yield()) {
    if (limits_.stop.stop_requested()) throw Error("interrupted", Error::Kind::stopped);
    if (limits_.timeout && std::chrono::steady_clock::now() - start > *limits_.timeout) {
      throw Error(fmt::format("the run timed out after waiting {} s for another rank",
                              limits_.timeout->count()),
                  Error::Kind::timed_out)
          .with_fix("see what holds that rank up, or raise the limit (--timeout)");
    }
  }
}

}  // namespace sluice::cli
