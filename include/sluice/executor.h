#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <sluice/graph.h>
#include <sluice/state.h>

namespace sluice {

class Observer;
class Rendezvous;
struct Profile;
namespace detail {
struct ExecutorData;
struct PreparedData;
struct Provenance;
class ResumableRun;
}  // namespace detail

/// How the nodes of a frame are run. The results are the same bits either way.
enum class Schedule {
  automatic,   ///< For each frame, whichever its measured costs favour.
  dataflow,    ///< Tagged tokens: nodes and iterations overlap, on several threads.
  sequential,  ///< One node after another, for every frame in which nothing can starve.
};

/// How If, Case, While and function calls are run.
enum class Calls {
  inlined,  ///< Lowered to v1 and pruned. Recursive functions still run as calls.
  strict,   ///< As calls, which wait for all their inputs and compute all their results.
};

/// What an executor does to be quicker. None of it changes a bit of any result.
enum class Optimization {
  recycling,     ///< The memory of a tensor that is done with is kept for the next of its size.
  hoisting,      ///< What is the same in every iteration of a loop is computed only once.
  packing,       ///< So is the layout, for the cache, of a matrix by which a loop multiplies.
  accumulation,  ///< A matrix product is added to its sum in place.
  fusion,        ///< Neighbouring elementwise ops make one pass over their elements.
};

struct ExecutorOptions {
  /// The most threads to work on one run, the caller's included; 0 for one on each core. With 1,
  /// no thread is started.
  int threads = 0;
  Schedule schedule = Schedule::automatic;
  Calls calls = Calls::inlined;
  /// The most bytes that the tensors made by runs may hold at once; 0 for 80% of what the process
  /// may use.
  std::size_t max_memory = 0;
  /// Those to leave out, so as to see what they are worth.
  std::vector<Optimization> without = {};
  /// Whether each run is cut into tasks, by its nodes' devices; see <sluice/distributed.h>.
  bool partitioned = false;
  /// Joins this process to those that run the other tasks, and implies `partitioned`. It must
  /// outlive the executor's runs. Without one, every task runs here.
  Rendezvous* rendezvous = nullptr;
};

struct RunOptions {
  /// The variables to use, in place of the executor's own.
  State* state = nullptr;
  /// A run throws Error, once the kernels under way have finished, if it takes longer than
  /// `timeout`, is still going at `deadline`, or is asked to `stop`.
  std::optional<std::chrono::duration<double>> timeout = {};
  std::optional<std::chrono::steady_clock::time_point> deadline = {};
  std::stop_token stop = {};
  /// Is told of every token. An observed run uses the dataflow schedule throughout.
  Observer* observer = nullptr;
  /// Has the run's times added to it. No other run may be using it.
  Profile* profile = nullptr;
};

/// The name of a value or a node: "node", "node:port", or the Value or Node itself.
///
/// A Value or a Node names its twin in a copy or a conversion of its graph. Using it with a graph
/// that was built separately is an Error, since its name may stand for anything there; but a
/// placeholder, and whatever is in or for a graph from a file, goes by its name alone.
class Name {
 public:
  Name(std::string text) : text_(std::move(text)) {}
  Name(const char* text) : text_(text) {}
  Name(Value value);
  Name(const Node& node);

  const std::string& text() const { return text_; }

 private:
  friend const std::string& text_in(const Graph& graph, const Name& name);

  std::string text_;
  std::shared_ptr<const detail::Provenance> provenance_;  // Null if the text is all that counts.
};

/// A tensor that takes the place of a value for one run. Any value outside the loops may be fed.
/// The tensor is converted() to the value's type, and must fit a placeholder's shape.
struct Feed {
  Name name;
  Tensor value;
};

/// A run that has been planned, for calling many times. It may outlive its executor, and several
/// threads may call it at once.
class PreparedRun {
 public:
  /// Takes a tensor for each feed, and returns one for each fetch, in the order given to prepare().
  std::vector<Tensor> operator()(std::vector<Tensor> feeds, const RunOptions& options = {}) const;

 private:
  friend class Executor;
  friend class detail::ResumableRun;
  explicit PreparedRun(std::shared_ptr<const detail::PreparedData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::PreparedData> data_;
};

/// Runs a graph, with control flow in either form, on a pool of threads.
///
/// The executor takes a snapshot of the graph, which may then be changed or destroyed. Several
/// threads may call run() at once; each call has its own frames, and executes only the nodes that
/// its fetches and targets depend on.
///
/// If a node fails, run() starts no further nodes, waits for those under way and throws Error. The
/// executor can be used again afterwards.
class Executor {
 public:
  explicit Executor(const Graph& graph, const ExecutorOptions& options = {});
  Executor(const Executor&) = delete;
  Executor(Executor&&) noexcept = default;
  Executor& operator=(const Executor&) = delete;
  Executor& operator=(Executor&&) noexcept = default;
  ~Executor() = default;

  /// Returns the fetched values, having also run the targets for their effects. A fetch that turns
  /// out dead is an Error; a dead target is not. The 128 plans that were used last are kept, for
  /// runs with the same names.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<Name>& fetches,
                          const std::vector<Name>& targets = {},
                          const RunOptions& options = {}) const;

  /// Plans a run without making it. Throws Error if the part of the graph that it needs is invalid.
  PreparedRun prepare(const std::vector<Name>& feeds, const std::vector<Name>& fetches,
                      const std::vector<Name>& targets = {}) const;

  /// The variables of the runs that are given no State of their own.
  State& state() const;
  /// The most bytes that the tensors made by its runs have held at once; see max_memory.
  std::size_t peak_memory() const;

 private:
  std::shared_ptr<detail::ExecutorData> data_;
};

}  // namespace sluice
