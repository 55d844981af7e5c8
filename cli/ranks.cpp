#include "ranks.h"

#include <exception>
#include <filesystem>
#include <thread>

#include <dlfcn.h>

#include <sluice/error.h>
#include <sluice/formats.h>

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

// A variable travels as its name, a zero and a .npy file. An empty message follows a rank's last.

void send_changes(World& world, const State& start, const State& state) {
  for (const std::string& name : state.names()) {
    const Tensor value = state.get(name);
    if (start.contains(name) && identical(start.get(name), value)) continue;
    world.send(0, name + '\0' + encode_npy(value));
  }
  world.send(0, "");
}

void receive_changes(World& world, State& state) {
  for (int senders = world.size() - 1; senders > 0;) {
    const std::optional<std::string> message = world.receive();
    if (!message) {
      std::this_thread::yield();
    } else if (message->empty()) {
      --senders;
    } else {
      const std::string_view bytes = *message;
      const std::size_t end = bytes.find('\0');
      state.set(bytes.substr(0, end), decode_npy(bytes.substr(end + 1)));
    }
  }
}

}  // namespace

Ranks::Ranks(bool uses_mpi) : world_(uses_mpi ? join_world() : nullptr) {}

Ranks::~Ranks() {
  if (world_ && std::uncaught_exceptions() == 0) world_->leave();
}

void Ranks::gather(const State& start, State& state) const {
  if (!world_) return;
  if (is_first()) {
    receive_changes(*world_, state);
  } else {
    send_changes(*world_, start, state);
  }
  while (!world_->have_all_finished()) std::this_thread::yield();
}

}  // namespace sluice::cli
