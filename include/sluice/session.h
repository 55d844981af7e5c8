#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/compare.h>
#include <sluice/control_flow.h>
#include <sluice/convert.h>
#include <sluice/executor.h>
#include <sluice/gradients.h>
#include <sluice/model.h>

namespace sluice {

class SignatureCall;

struct SessionOptions {
  /// The key of the signature whose names are used; by default, as for Model::signature().
  std::string signature = {};
  /// Nodes that initialise variables, such as "init". They run in order, after the model's own.
  std::vector<std::string> initialisers = {};
};

struct DerivativeOptions {
  /// The derivative with respect to "x:1" is named "PREFIX/x_1". The nodes that compute it are
  /// named "PREFIX_ops/...".
  std::string prefix = "grad";
  /// See GradientOptions.
  bool use_optionals = true;
  bool ignore_missing_gradients = false;
  int snapshots = 0;
  std::map<std::string, int> loop_snapshots = {};
  /// Whether to give the Jacobian for each source, in place of a gradient.
  bool jacobian = false;
  /// Unless it is for a Jacobian, forward mode makes "PREFIX/X" a placeholder for the tangent of
  /// each source X, and gives the tangent of the target Y as "PREFIX/Y". The derivatives then
  /// list the placeholders, and last the tangent, whose `source` is Y.
  std::optional<DerivativeMode> mode = {};
};

/// A model with one of its signatures chosen. It resolves names, initialises variables, and makes
/// graphs that need no checkpoint, as the `sluice` command does.
///
/// A name is an input or output of the signature, or else "node" or "node:port". Every function
/// throws Error for one that does not exist. A session never changes, so it is thread-safe. Its
/// Values and Nodes are valid as long as it is, and survive a move.
class Session {
 public:
  struct Output {
    std::string name;
    Value value;
  };
  struct Derivative {
    /// The name that was given in `wrt`, and that of the node which gives the derivative.
    std::string source, name;
    /// False if the target does not depend on the source, so that the derivative is zeros.
    bool is_connected = true;
  };
  struct Differentiated {
    Graph graph;
    std::vector<Derivative> derivatives;
  };
  struct DifferentiatedModel {
    Model model;
    std::vector<Derivative> derivatives;
  };

  /// Throws Error if the model lacks the signature or an initialiser.
  explicit Session(Model model, const SessionOptions& options = {});
  /// Likewise, for what load_model() gives.
  Session(const std::filesystem::path& path, const OpRegistry& ops,
          const SessionOptions& options = {}, const ModelOptions& loading = {});

  const Model& model() const { return model_; }
  const Graph& graph() const { return model_.graph(); }
  /// As the options gave it.
  const std::string& signature_key() const { return signature_key_; }
  const Model::Signature& signature() const { return model_.signature(signature_key_); }

  /// The value to feed, and the value to fetch, for a name. See Model::input().
  Value input(std::string_view name) const { return model_.input(name, signature_key_); }
  Value output(std::string_view name) const { return model_.output(name, signature_key_); }
  /// The node of output(name), or a node of that name that has no outputs.
  const Node& node(const std::string& name) const;
  /// What to fetch if the user names nothing: the signature's outputs, or else Summary::outputs.
  /// Throws Error if there are none, or if the model has several signatures and no default.
  std::vector<Output> default_outputs() const;
  /// signature(), with default_outputs() if it has none, and with whatever else those must be fed.
  Model::Signature signature_to_call() const;

  /// The handles or references of Model::trainable_variables().
  std::vector<Value> trainable_variables() const;

  /// Resets the variables to the model's restored values, and then runs the initialisers. It uses
  /// `options.state`, or else the executor's own. The executor must have been made from graph().
  void initialise(const Executor& executor, const RunOptions& options = {}) const;

  /// What the graph declares of the variable that has this name in a State.
  ValueType variable_type(std::string_view name) const;

  /// A copy that starts from `state`, such as training leaves, and then runs `initialisers`, in
  /// place of its own checkpoint and SessionOptions. Variables that the graph lacks are left out.
  /// The model's own initialiser is dropped if it would change one of those values.
  Session with_variables(const State& state, std::vector<std::string> initialisers = {}) const;

  /// Makes an executor, initialises it, and plans the signature.
  SignatureCall prepare(const ExecutorOptions& options = {}) const;

  /// A graph that needs no checkpoint: just what `keep` needs, with the values that initialise()
  /// gives the variables. A variable that is only read becomes a constant. One that may be written
  /// stays a variable, and a run starts from that value if its State has none.
  ///
  /// By default it keeps default_outputs(). Without a signature, it then warns on standard error of
  /// any training ops that this drops. If no variable has a value, it gives the whole graph.
  Graph freeze(const std::vector<std::string>& keep = {}) const;
  /// freeze(), and then to_v1() or to_functional().
  Graph convert(Form form, const std::vector<std::string>& keep = {}) const;
  /// sluice::extract(), and then freeze(). The options may use the signature's names too.
  Graph extract(const std::vector<std::string>& keep, ExtractOptions options = {}) const;
  /// Freezes the graph, and adds the derivative of `of` with respect to each of `wrt`. The
  /// signature's inputs can still be fed. Throws Error if a derivative's name is already taken.
  Differentiated differentiate(const std::string& of, const std::vector<std::string>& wrt,
                               const DerivativeOptions& options = {}) const;
  /// The names that differentiate() gives, without repeats. Throws Error if two different sources
  /// would get the same name.
  static std::vector<Derivative> name_derivatives(const std::vector<std::string>& wrt,
                                                  const std::string& prefix);

  /// A session for a graph that one of those gave, in which the signature's inputs keep their
  /// names. Its outputs are `outputs`, by this session's names or else the new graph's; by default,
  /// those of the signature.
  Session with_graph(Graph graph, const std::vector<std::string>& outputs = {}) const;

  /// Like convert(), extract() and differentiate(), but nothing is frozen, and the result is for
  /// save_model(). Its variables are resources, and it has the model's initialiser and assets.
  /// Throws Error if it would have variables, and nothing to give any of them a value.
  ///
  /// Without `keep` it has the model's signatures. Otherwise it has one, whose outputs are `keep`
  /// (or, if the model has none, default_outputs()) and whose inputs are what those need.
  Model converted_model(Form form, const std::vector<std::string>& keep = {}) const;
  Model extracted_model(const std::vector<std::string>& keep, ExtractOptions options = {}) const;
  /// It gains a signature that gives `of` and the derivatives. Its key is the prefix, unless it is
  /// the only one.
  DifferentiatedModel differentiated_model(const std::string& of,
                                           const std::vector<std::string>& wrt,
                                           const DerivativeOptions& options = {}) const;

  /// A run for compare(), which starts as initialise() does. Add its feeds and fetches to it.
  RunSpec run_spec() const;
  /// What to differentiate `run.of` by if the user names nothing: the floats that are fed and the
  /// trainable variables, as far as it needs them.
  std::vector<Name> default_sources(const RunSpec& run) const;
  /// The run on this model that matches `run` on the first. Values are paired by their names in the
  /// two signatures, or else in the graphs. A model without restored variables uses those of `run`.
  RunSpec run_spec_matching(const Session& first, const RunSpec& run) const;

 private:
  Model package(Graph graph, std::map<std::string, Model::Signature> signatures) const;

  Model model_;
  std::string signature_key_;
  std::vector<Name> initialisers_;
};

/// A session's signature, planned and initialised, to be called by its own names. Without one, it
/// has the graph's sinks and the placeholders that they need. It may outlive the session, and
/// several threads may call it at once.
class SignatureCall {
 public:
  explicit SignatureCall(const Session& session, const ExecutorOptions& options = {});

  /// An input that has a default may be left out.
  Arrays operator()(const Arrays& inputs, const RunOptions& options = {}) const;

  /// The same call, with its inputs and outputs in the order of these names, which is alphabetical.
  const PreparedRun& by_position() const { return by_position_; }
  const std::vector<std::string>& inputs() const { return inputs_; }
  const std::vector<std::string>& outputs() const { return outputs_; }

  /// The variables of the calls whose RunOptions name none. Copy it for each further stream.
  State& state() const { return executor_.state(); }

 private:
  Model::Signature signature_;
  std::vector<std::string> inputs_, outputs_;
  Executor executor_;
  PreparedRun by_position_;
};

}  // namespace sluice
