#pragma once

/// Fine-tunes a model on arrays, as `sluice train` does.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/optimizer.h>
#include <sluice/session.h>

namespace sluice {

/// Arrays that have a row for each example, by the names of the inputs that they feed.
struct Examples {
  Arrays rows;
  /// What is fed whole to every batch, such as a flag for dropout.
  Arrays fixed = {};
};

/// How an output is held against the array "labels", for a model that has no loss of its own. The
/// labels of a cross entropy are the numbers of classes, or else have the output's shape.
enum class Loss { own, squared_error, cross_entropy, cross_entropy_of_logits };

struct TrainingProgress {
  /// The steps taken so far, those before a resumption included; and how many there are to be.
  std::int64_t step = 0, steps = 0;
  /// That of the last step, from 1.
  std::int64_t epoch = 0;
  /// That of the last step's batch, before the step.
  double loss = 0;
  /// It is found after each epoch, and after the last step.
  std::optional<double> validation_loss = {};
};

struct TrainingOptions {
  /// The output whose mean is to be lowered, or from which the loss is computed.
  std::string output;
  Loss loss = Loss::own;
  /// Patterns of the variables' names, as in a shell; by default, Model::trainable_variables().
  std::vector<std::string> variables = {};
  /// Nodes to run with each step, such as the updates of batch norm's averages.
  std::vector<std::string> targets = {};
  Optimizer optimizer = {};
  GradientOptions gradient = {};

  /// By default, the number of rows that an input requires, or else 32. The last batch of an epoch
  /// may be smaller; if an input forbids that, it is left out.
  std::int64_t batch_size = 0;
  std::int64_t epochs = 1;
  /// If it is positive, the number of steps in all, in place of `epochs`.
  std::int64_t steps = 0;
  bool shuffles = true;
  /// Decides the order of the examples, and what random ops give.
  std::uint32_t seed = 0;
  Examples validation = {};

  /// Where the checkpoint and the log are kept; nowhere if it is empty. If the folder has those of
  /// an earlier run, training goes on from there, and ends with the same bits as if unbroken.
  std::filesystem::path folder = {};
  std::int64_t steps_between_saves = 1000;

  ExecutorOptions executor = {};
  /// Ends the training after the step under way, which is saved.
  std::stop_token stop = {};
  /// Called before the first step, and after each.
  std::function<void(const TrainingProgress&)> on_progress = {};
  /// Fails the step under way, as RunOptions::stop does. The folder keeps its last checkpoint.
  std::stop_token abandon = {};
};

struct Trained {
  /// For Model::checkpoint(), or to run the session's graph on. It has the optimiser's variables
  /// too.
  State state;
  TrainingProgress progress;
  /// The prefix of the last checkpoint, if there is a folder.
  std::filesystem::path checkpoint;
};

/// Starts from what Session::initialise() gives. Throws Error if a loss or a variable is not
/// finite; the folder then keeps its last checkpoint, whose loss was.
Trained train(const Session& session, const Examples& examples, const TrainingOptions& options);

}  // namespace sluice
