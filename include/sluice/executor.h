#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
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

/// How the nodes of a frame (the top level, or one loop) are run. The results are bit-identical.
enum class Schedule {
  automatic,   ///< Measures each frame as it runs, and picks the faster of the other two.
  dataflow,    ///< Tagged tokens: nodes and iterations overlap, on several threads.
  sequential,  ///< One node after another in each well-formed frame, which is compiled once hot.
};

/// How If, Case, While and function calls are run.
enum class Calls {
  inlined,  ///< Lowered to v1 and pruned. Recursive functions still run as calls.
  strict,   ///< As calls, which wait for all their inputs and compute all their results.
};

/// The executor's optimisations. None changes any result by a single bit.
enum class Optimization {
  recycling,      ///< Reuses a freed tensor's buffer for the next tensor of that size.
  hoisting,       ///< Computes loop invariants only once.
  packing,        ///< Packs a loop-invariant matrix for the matrix product only once.
  accumulation,   ///< Adds a matrix product to a sum in place.
  fusion,         ///< Runs a chain of elementwise ops in one pass over the data.
  sharing,        ///< Computes equal expressions only once.
  if_conversion,  ///< Computes both sides of a small branch, and selects.
  layout,         ///< Stores a temporary with its longest axis last.
  compilation,    ///< Compiles hot frames. All but the first two belong to that compiler.
  machine_code,   ///< Runs compiled frames as machine code, and not in an interpreter.
  tiering,        ///< Compiles a frame only once it has proved hot, and not at once.
  merging,        ///< Computes several arrays of one shape in one pass over the data.
  ranges,         ///< Leaves out the checks of indices that are sure to pass.
  forwarding,     ///< Passes small arrays from op to op in registers.
  wide_vectors,   ///< Uses AVX-512 in machine code, if the processor has it.
  strip_mining,   ///< Takes a strip of rows through a product and the ops around it at a time.
};

struct ExecutorOptions {
  /// The most threads for one run, counting the caller's; 0 means one for each core. With 1, no
  /// thread is started.
  int threads = 0;
  Schedule schedule = Schedule::automatic;
  Calls calls = Calls::inlined;
  /// The memory limit, in bytes, on the live tensors that runs have made; 0 means
  /// default_memory_limit().
  std::size_t max_memory = 0;
  /// Optimisations to turn off, for measuring what they are worth.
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
  /// Called back for every firing and iteration. An observed run uses only the dataflow schedule.
  Observer* observer = nullptr;
  /// The run adds its timings to this. Two runs must not use one Profile at once.
  Profile* profile = nullptr;
  /// If the run fails, its variables and tables get back the values that they had before it. No
  /// other run may write that State meanwhile. A variable that is updated in place is copied first.
  bool all_or_nothing = false;
  /// Makes what the random ops give depend on this number alone, and not on earlier runs. No other
  /// run of the executor may draw random numbers meanwhile.
  std::optional<std::uint64_t> random_seed = {};
};

/// Names a value or a node, for a run or a conversion: "node", "node:port", a Value or a Node.
///
/// A Value or Node may also be used with a copy or a conversion of its graph, where it stands for
/// the node of the same name. Using it with a graph that was built separately is an Error, since
/// the same name could mean anything there. That check is skipped for placeholders, and if either
/// graph was read from a file.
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

/// Memory of the caller's, such as an array or a vector, to which a run copies one result.
class OutputBuffer {
 public:
  template <std::ranges::contiguous_range Range>
  requires PlainElement<std::ranges::range_value_t<Range>> && std::ranges::borrowed_range<Range>
  OutputBuffer(Range&& elements)
      : dtype_(dtype_of<std::ranges::range_value_t<Range>>),
        data_(std::ranges::data(elements)),
        size_(std::ranges::ssize(elements)) {}

  DType dtype() const { return dtype_; }
  void* data() const { return data_; }
  std::int64_t size() const { return size_; }

 private:
  DType dtype_;
  void* data_;
  std::int64_t size_;
};

/// A run that has been planned, for calling many times. It may outlive its executor, and several
/// threads may call it at once.
class PreparedRun {
 public:
  /// Takes a tensor for each feed, and returns one for each fetch, in the order given to prepare().
  std::vector<Tensor> operator()(std::vector<Tensor> feeds, const RunOptions& options = {}) const;
  /// Likewise, but copies each result to a buffer, which must have its type and its number of
  /// elements. If the run fails, no buffer is written. For when this allocates, see
  /// docs/embedding.md.
  void run_into(std::span<const Tensor> feeds, std::span<const OutputBuffer> results,
                const RunOptions& options = {}) const;
  void run_into(std::initializer_list<Tensor> feeds, std::initializer_list<OutputBuffer> results,
                const RunOptions& options = {}) const {
    run_into(std::span(feeds), std::span(results), options);
  }

  /// A listing of the frames that have been compiled so far, for people to read. It may change
  /// from one release to the next.
  std::string compiled_code() const;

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

  /// Returns the fetched values, and also runs the targets for their side effects. A fetch that is
  /// dead, being in a branch that was not taken, is an Error; a dead target is not. Plans are
  /// cached by these names, for the 128 most recent combinations.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<Name>& fetches,
                          const std::vector<Name>& targets = {},
                          const RunOptions& options = {}) const;

  /// Plans a run, to be called later. Throws Error if the part of the graph that it needs is
  /// invalid.
  PreparedRun prepare(const std::vector<Name>& feeds, const std::vector<Name>& fetches,
                      const std::vector<Name>& targets = {}) const;

  /// The default State, used by runs whose RunOptions name none.
  State& state() const;
  /// The most bytes that the tensors made by its runs have held at once; see max_memory. It may
  /// be too high by 256 KiB for each thread but one.
  std::size_t peak_memory() const;

 private:
  std::shared_ptr<detail::ExecutorData> data_;
};

}  // namespace sluice
