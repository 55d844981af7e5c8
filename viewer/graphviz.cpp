/// Runs Graphviz's `dot`, with no shell in between.

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/summary.h>
#include <sluice/viewer.h>

#include "core/errors.h"
#include "viewer/text.h"

namespace sluice {
namespace {

Error system_failure(std::string_view task, int code) {
  return error("cannot {}: {}", task, std::generic_category().message(code));
}

/// A file without a name. Unlike a pipe, it cannot fill up while the other side is not reading.
class Spool {
 public:
  explicit Spool(std::string_view content = "") : file_(std::tmpfile()) {
    if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      throw system_failure("write a temporary file", errno);
    }
  }

  int descriptor() const { return fileno(file_.get()); }
  std::string content() const {
    std::string text;
    std::array<char, 1 << 14> block{};
    for (ssize_t count = 0;
         (count = pread(descriptor(), block.data(), block.size(), std::ssize(text))) > 0;) {
      text.append(block.data(), count);
    }
    return text;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

/// Starts `dot` on its three standard streams. It heeds Ctrl-C even if this thread does not.
pid_t start_dot(const std::array<Spool, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number < 3; ++number)
    posix_spawn_file_actions_adddup2(&actions, streams[number].descriptor(), number);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> words = {program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int code = posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code == 0) return child;
  throw system_failure("run Graphviz's dot, which lays out SVG", code)
      .with_fix("install Graphviz (apt-get install graphviz), or draw to a .dot file");
}

}  // namespace

std::string draw_svg(const Graph& graph) {
  constexpr std::size_t max_nodes = 5000;  // Graphviz's time grows much faster than the graph.
  if (const std::size_t count = summarize(graph).node_count; count > max_nodes) {
    throw error("{} nodes are past the limit of {} for an SVG drawing", count, max_nodes)
        .with_fix("draw to a .dot file, or draw a part of the graph");
  }
  const std::array<Spool, 3> streams = {Spool(draw_dot(graph)), Spool(), Spool()};
  const pid_t child = start_dot(streams);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string svg = streams[STDOUT_FILENO].content();
  // Graphviz fails for an edge that it could not route well, but still draws the rest.
  if (WIFEXITED(status) && svg.ends_with("</svg>\n")) return svg;
  throw error("Graphviz's dot failed: {}", shortened(streams[STDERR_FILENO].content(), 400))
      .with_fix("draw to a .dot file");
}

}  // namespace sluice
