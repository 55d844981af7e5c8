/// Runs Graphviz's `dot`, with no shell in between.

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/summary.h>
#include <sluice/viewer.h>

#include "core/support/errors.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

Error failure_to(std::string_view task, int code) {
  return error("cannot {}: {}", task, std::generic_category().message(code));
}

/// A file without a name. Unlike a pipe, it cannot fill up while the other side is not reading.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view content = "") : file_(std::tmpfile()) {
    if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      throw failure_to("write a temporary file", errno);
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

/// As a shell's, for a program that could not be started.
constexpr int exit_not_started = 127;

/// Turns a forked child into `dot`. Other threads may have held locks, so nothing here allocates.
[[noreturn]] void exec_dot(char* const* arguments, const std::array<int, 3>& streams, pid_t parent,
                           unsigned seconds) {
  // The kernel ends it with its parent, even one that is killed, or else at the alarm.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGALRM, SIG_DFL);
  alarm(seconds);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 0; number < 3; ++number) dup2(streams[number], number);
  if (getppid() == parent) execvp(arguments[0], arguments);
  _exit(exit_not_started);
}

/// Runs `dot` on its three standard streams, and returns its wait status.
int run_dot(std::vector<std::string> arguments, const std::array<TemporaryFile, 3>& streams,
            unsigned seconds) {
  arguments.insert(arguments.begin(), {"dot", "-Tsvg"});
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  const std::array descriptors = {streams[0].descriptor(), streams[1].descriptor(),
                                  streams[2].descriptor()};
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw failure_to("start Graphviz's dot", errno);
  if (child == 0) exec_dot(pointers.data(), descriptors, parent, seconds);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

/// The SVG, or nothing if `dot` needs more than `seconds`.
std::optional<std::string> lay_out(std::string_view dot, const std::vector<std::string>& options,
                                   unsigned seconds) {
  const std::array<TemporaryFile, 3> streams = {TemporaryFile(dot), TemporaryFile(),
                                                TemporaryFile()};
  const int status = run_dot(options, streams, seconds);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return std::nullopt;
  if (WIFEXITED(status) && WEXITSTATUS(status) == exit_not_started) {
    throw Error("cannot run Graphviz's dot, which lays out SVG")
        .with_fix("install Graphviz (apt-get install graphviz), or draw to a .dot file");
  }
  std::string svg = streams[STDOUT_FILENO].content();
  // Graphviz fails for an edge that it could not route well, but still draws the rest.
  if (WIFEXITED(status) && svg.ends_with("</svg>\n")) return svg;
  throw error("Graphviz's dot failed: {}", shortened(streams[STDERR_FILENO].content(), 400))
      .with_fix("draw to a .dot file");
}

}  // namespace

std::string draw_svg(const Graph& graph) {
  // Graphviz's time grows much faster than the graph, and with the lengths of its edges too.
  constexpr std::size_t max_nodes = 5000;
  constexpr std::size_t max_careful_nodes = 1000;
  constexpr unsigned careful_seconds = 10;
  constexpr unsigned quick_seconds = 60;
  constexpr const char* fix = "draw to a .dot file, or draw a part of the graph";
  const std::size_t count = summarize(graph).node_count;
  if (count > max_nodes) {
    throw error("{} nodes are past the limit of {} for an SVG drawing", count, max_nodes)
        .with_fix(fix);
  }
  const std::string dot = draw_dot(graph);
  if (count <= max_careful_nodes) {
    if (auto svg = lay_out(dot, {}, careful_seconds)) return std::move(*svg);
  }
  // Straight edges, one pass at reducing crossings, and none at straightening the columns.
  const std::vector<std::string> quick = {"-Gsplines=line", "-Gmclimit=0.01", "-Gremincross=false",
                                          "-Gnslimit=0"};
  if (auto svg = lay_out(dot, quick, quick_seconds)) return std::move(*svg);
  throw Error(
      fmt::format("Graphviz's dot did not lay out {} nodes within {} s", count, quick_seconds),
      Error::Kind::timed_out)
      .with_fix(fix);
}

}  // namespace sluice
