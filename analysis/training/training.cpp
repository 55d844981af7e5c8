#include <algorithm>
#include <cmath>

#include <sluice/training.h>

#include "analysis/training/batches.h"
#include "analysis/training/objective.h"
#include "analysis/training/training_folder.h"
#include "core/graph/function.h"
#include "core/objects/variable.h"
#include "core/support/errors.h"
#include "formats/checkpoints/checksum.h"
#include "formats/checkpoints/whole_checkpoint.h"
#include "formats/io/files.h"
#include "formats/models/model_data.h"

namespace sluice {
namespace {

constexpr const char* starting_point = "starting point";

bool is_finite(const Tensor& tensor) {
  if (!is_floating(tensor.dtype())) return true;
  const Tensor wide = tensor.converted(DType::float64);
  return std::ranges::all_of(wide.values<double>(), [](double x) { return std::isfinite(x); });
}

std::int64_t checksum_of(const Arrays& arrays) {
  Checksum sum;
  for (const auto& [name, array] : arrays) {
    sum.add(name);
    if (array.dtype() == DType::string) {
      for (const std::string& text : array.values<std::string>()) sum.add(text);
    } else if (is_plain(array.dtype())) {
      sum.add({static_cast<const char*>(array.data()), array.size() * size_of(array.dtype())});
    }
  }
  return sum.stored();
}

/// What a checkpoint holds for a graph that has grown out of a model's.
State state_in(const Checkpoint& checkpoint, const Graph& graph, const Model& original) {
  Model grown{Graph(graph)};
  if (const Node* restore = detail::ModelData::of(original).restore)
    detail::ModelData::of(grown).restore = grown.graph().find(restore->name());
  grown.restore(checkpoint);
  return grown.variables();
}

/// If the iterations of a loop overlapped, they could draw their random numbers in any order.
ExecutorOptions repeatable(ExecutorOptions options, const Graph& graph) {
  const auto is_random = [](const Node& node) { return node.attrs().find("seed2") != nullptr; };
  if (options.schedule == Schedule::automatic && !nodes_containing(graph, is_random).empty())
    options.schedule = Schedule::sequential;
  return options;
}

class Trainer {
 public:
  Trainer(const Session& session, const Examples& examples, const TrainingOptions& options)
      : session_(session),
        examples_(examples),
        options_(options),
        objective_(session, examples, options),
        batches_(examples, input_finder(), options.batch_size,
                 options.shuffles ? std::optional(options.seed) : std::nullopt),
        executor_(objective_.graph(), repeatable(options.executor, objective_.graph())),
        update_(executor_.prepare(batches_.inputs(), {objective_.loss()}, targets())),
        evaluate_(executor_.prepare(batches_.inputs(), {objective_.loss()})) {
    if (!options.validation.rows.empty()) prepare_validation();
    progress_.steps = options.steps > 0 ? options.steps : options.epochs * batches_.per_epoch();
  }

  Trained run() && {
    start();
    report();
    try {
      while (progress_.step < progress_.steps && !options_.stop.stop_requested()) {
        take_step();
        if (progress_.step % options_.steps_between_saves == 0) save();
      }
      save();
    } catch (const Error& failure) {
      if (folder_) folder_->save_log();
      throw failure.with_problem(
          fmt::format("after {} steps: {}", progress_.step, failure.problem()));
    }
    return {std::move(state_), progress_, folder_ ? folder_->current() : ""};
  }

 private:
  std::function<Value(const std::string&)> input_finder() const {
    return [this](const std::string& name) { return objective_.input(name); };
  }

  void prepare_validation() try {
    validation_.emplace(options_.validation, input_finder(), batches_.batch_size(), std::nullopt);
    validate_ = executor_.prepare(validation_->inputs(), {objective_.loss()});
  } catch (const Error& failure) {
    throw in_context("in the validation examples", failure);
  }

  std::vector<Name> targets() const {
    std::vector<Name> names = {objective_.step().update};
    for (const std::string& name : options_.targets) names.emplace_back(session_.node(name).name());
    return names;
  }

  /// The learning rate is not a part of it, since a user may lower that and go on.
  std::map<std::string, std::int64_t> plan() const {
    const auto of_text = [](const std::string& text) { return Checksum().add(text).stored(); };
    return {{"examples", checksum_of(examples_.rows)},
            {"batch size", batches_.batch_size()},
            {"seed or shuffling",
             options_.shuffles ? std::int64_t{options_.seed} : -1 - std::int64_t{options_.seed}},
            {"optimiser", static_cast<int>(options_.optimizer.method)},
            {"loss", of_text(options_.output + std::to_string(static_cast<int>(options_.loss)))},
            {"choice of variables", of_text(joined(options_.variables))},
            {starting_point, checksum_of_model(session_.model().variables())}};
  }
  std::string plan_key(const std::string& part) const {
    return options_.optimizer.name + "/plan/" + part;
  }

  /// That of the values which a state has for the model's own variables.
  std::int64_t checksum_of_model(const State& state) const {
    Arrays values;
    for (const std::string& name : session_.model().variables().names())
      values[name] = VariableTable::of(state).peek(name);
    return checksum_of(values);
  }

  void expect_same_plan(const Checkpoint& checkpoint, const std::string& part) const {
    if (identical(find_or(checkpoint, plan_key(part), Tensor(0)), plan_.at(part))) return;
    throw error("'{}' was not trained with the same {}", folder_->current().string(), part)
        .with_fix("name a new folder; to go on from that checkpoint, restore the model from it");
  }

  void start() {
    session_.initialise(executor_, {.state = &state_, .random_seed = options_.seed});
    executor_.run({}, {}, {objective_.step().initializer}, {.state = &state_});
    if (options_.folder.empty()) return;
    plan_ = plan();
    folder_.emplace(options_.folder);
    if (!folder_->current().empty()) resume(load_whole_checkpoint(folder_->current(), {}));
  }

  void resume(const Checkpoint& checkpoint) {
    for (const auto& [part, sum] : plan_) {
      if (part != starting_point) expect_same_plan(checkpoint, part);
    }
    const State saved = state_in(checkpoint, objective_.graph(), session_.model());
    // The model may have been restored from this very checkpoint.
    if (checksum_of_model(saved) == plan_[starting_point])
      plan_[starting_point] = find_or(checkpoint, plan_key(starting_point), Tensor(std::int64_t{0}))
                                  .item<std::int64_t>();
    expect_same_plan(checkpoint, starting_point);
    VariableTable& table = VariableTable::of(state_);
    for (const auto& [name, value] : VariableTable::of(saved).snapshot()) table.assign(name, value);
    for (const auto& [name, entries] : VariableTable::of(saved).tables())
      table.assign_table(name, entries);
    progress_.step = saved.get(options_.optimizer.name + "/steps").item<std::int64_t>();
    saved_step_ = progress_.step;
    folder_->resume(progress_.step);
  }

  double loss_of(const PreparedRun& run, std::vector<Tensor> feeds, State& state,
                 std::int64_t number) const {
    const std::uint64_t seed = (static_cast<std::uint64_t>(number) << 32) + options_.seed;
    return run(std::move(feeds),
               {.state = &state, .stop = options_.abandon, .random_seed = seed})[0]
        .item<double>();
  }

  static void expect_finite(double loss) {
    if (std::isfinite(loss)) return;
    throw error("the loss is {}", loss)
        .with_fix(
            "lower the learning rate or clip the gradients, and check that the examples are "
            "finite");
  }

  void take_step() {
    const std::int64_t step = progress_.step;
    const double loss = loss_of(update_, batches_.feeds_for(step), state_, step + 1);
    expect_finite(loss);
    progress_ = {step + 1, progress_.steps, step / batches_.per_epoch() + 1, loss};
    if (validation_ &&
        (progress_.step % batches_.per_epoch() == 0 || progress_.step == progress_.steps))
      progress_.validation_loss = validation_loss();
    if (folder_) folder_->log(progress_);
    report();
  }

  void report() const {
    if (options_.on_progress) options_.on_progress(progress_);
  }

  /// The mean over the examples. It runs on a copy, as a model may change its own state.
  double validation_loss() try {
    State scratch = state_;
    double total = 0;
    double count = 0;
    for (std::int64_t batch = 0; batch < validation_->per_epoch(); ++batch) {
      std::vector<Tensor> feeds = validation_->feeds_for(batch);
      const auto rows = static_cast<double>(feeds[0].shape()[0]);
      total += rows * loss_of(*validate_, std::move(feeds), scratch, -1 - batch);
      count += rows;
    }
    return total / count;
  } catch (const Error& failure) {
    throw in_context("in the validation examples", failure);
  }

  /// A step's loss is that of the variables before it, so those after it have yet to be tried.
  void check_variables() {
    for (const auto& [name, value] : VariableTable::of(state_).snapshot()) {
      const bool was_finite = is_finite(VariableTable::of(session_.model().variables()).peek(name));
      if (was_finite && !is_finite(value)) {
        throw error("the variable '{}' is no longer finite", name)
            .with_fix("lower the learning rate, or clip the gradients");
      }
    }
    State scratch = state_;
    expect_finite(
        loss_of(evaluate_, batches_.feeds_for(progress_.step), scratch, progress_.step + 1));
  }

  void save() {
    if (saved_step_ == progress_.step) return;
    check_variables();
    saved_step_ = progress_.step;
    if (!folder_) return;
    Checkpoint checkpoint = session_.model().checkpoint(state_);
    for (const auto& [part, sum] : plan_) checkpoint[plan_key(part)] = sum;
    folder_->save(checkpoint, progress_.step);
  }

  const Session& session_;
  const Examples& examples_;
  const TrainingOptions& options_;
  Objective objective_;
  Batches batches_;
  Executor executor_;
  PreparedRun update_, evaluate_;
  std::optional<Batches> validation_;
  std::optional<PreparedRun> validate_;
  std::optional<TrainingFolder> folder_;
  /// The checksums, by name, of what a run must share with the one that it resumes.
  std::map<std::string, std::int64_t> plan_;
  State state_;
  TrainingProgress progress_;
  std::int64_t saved_step_ = -1;
};

}  // namespace

Trained train(const Session& session, const Examples& examples, const TrainingOptions& options) {
  constexpr std::int64_t most_epochs = INT32_MAX;
  if (options.batch_size < 0 || options.steps < 0 || options.epochs < 1 ||
      options.epochs > most_epochs || options.steps_between_saves < 1)
    throw Error("the batch size, and the numbers of epochs and steps, must be positive");
  return Trainer(session, examples, options).run();
}

}  // namespace sluice
