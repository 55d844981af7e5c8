#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <sluice/training.h>

#include "options/model_options.h"
#include "running/feeds.h"
#include "running/runner.h"
#include "terminal/escaping.h"
#include "terminal/progress.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

Optimizer read_optimizer(const Arguments& arguments) {
  Optimizer optimizer;
  optimizer.method = static_cast<Optimizer::Method>(read_choice(
      "--optimizer", arguments.one_or("--optimizer", "adam"), {"sgd", "momentum", "adam"}));
  for (const auto& [option, setting] :
       {std::pair("--learning-rate", &optimizer.learning_rate),
        std::pair("--momentum", &optimizer.momentum), std::pair("--epsilon", &optimizer.epsilon),
        std::pair("--clip-norm", &optimizer.clip_norm)}) {
    if (arguments.has(option)) *setting = read_tolerance(option, arguments.one(option));
  }
  if (arguments.has("--momentum") && optimizer.method != Optimizer::Method::momentum)
    throw UsageError("--momentum needs --optimizer momentum");
  return optimizer;
}

TrainingOptions read_training_options(const Arguments& arguments) {
  arguments.require({"--loss", "--data", "-o"});
  if (arguments.has("--epochs") && arguments.has("--steps"))
    throw UsageError("give --epochs or --steps, but not both");
  if (arguments.one("-o").empty() || arguments.one("-o") == "-")
    throw UsageError("-o must name a folder");
  const auto count = [&](const char* option, std::int64_t least, std::int64_t otherwise) {
    return arguments.has(option) ? read_integer(option, arguments.one(option), least, INT32_MAX)
                                 : otherwise;
  };
  TrainingOptions options{
      .output = arguments.one("--loss"),
      .variables = arguments.all("--variables"),
      .targets = arguments.all("--target"),
      .optimizer = read_optimizer(arguments),
      .gradient = {.ignore_missing_gradients = arguments.has("--ignore-missing-gradients"),
                   .snapshots = static_cast<int>(count("--snapshots", 1, 0))},
      .batch_size = count("--batch-size", 1, 0),
      .epochs = count("--epochs", 1, 1),
      .steps = count("--steps", 1, 0),
      .shuffles = !arguments.has("--no-shuffle"),
      .seed = static_cast<std::uint32_t>(count("--seed", 0, 0)),
      .folder = arguments.one("-o"),
      .executor = read_executor_options(arguments)};
  options.steps_between_saves = count("--save-every", 1, options.steps_between_saves);
  if (arguments.has("--against")) {
    options.loss = static_cast<Loss>(1 + read_choice("--against", arguments.one("--against"),
                                                     {"values", "probabilities", "logits"}));
  }
  return options;
}

Arrays fixed_feeds(const Session& session, const Pairs& pairs, Arrays feeds = {}) {
  for (const auto& [name, word] : pairs)
    feeds[name] = read_feed(session.input(name), name, word).value;
  return feeds;
}

/// Draws the bar, and says how each epoch ended.
class Reporter {
 public:
  void operator()(const TrainingProgress& progress) {
    if (!bar_) {
      first_step_ = progress.step;
      if (first_step_ >= progress.steps) {
        say(fmt::format("step {} has been reached already.", first_step_));
      } else if (first_step_ > 0) {
        say(fmt::format("going on from step {} of {}.", first_step_, progress.steps));
      }
      bar_.emplace(std::max<std::int64_t>(progress.steps - first_step_, 0));
      return;
    }
    if (progress.validation_loss) {
      bar_->erase();
      say(fmt::format("epoch {}, step {}: the validation loss is {:.6g}.", progress.epoch,
                      progress.step, *progress.validation_loss));
    }
    bar_->show(progress.step - first_step_,
               [&] { return fmt::format(", loss {:.4g}", progress.loss); });
  }

 private:
  std::optional<ProgressBar> bar_;
  std::int64_t first_step_ = 0;
};

void train_model(const Arguments& arguments, Console& console) {
  TrainingOptions options = read_training_options(arguments);
  const Pairs feeds = read_pairs(arguments, "--feed", "NAME=VALUE");
  const Pairs validation_feeds = read_pairs(arguments, "--validation-feed", "NAME=VALUE");
  const Session session = open_session(arguments, {.max_memory = options.executor.max_memory});
  const Examples examples{read_arrays(arguments, "--data"), fixed_feeds(session, feeds)};
  options.validation = {read_arrays(arguments, "--validation"),
                        fixed_feeds(session, validation_feeds, examples.fixed)};

  std::optional<Reporter> reporter(std::in_place);
  options.stop = console.stop_token();
  options.on_progress = [&](const TrainingProgress& progress) {
    console.wait_for_work_on_signal();
    (*reporter)(progress);
  };
  const Trained trained = train(session, examples, options);
  reporter.reset();
  if (trained.progress.step < trained.progress.steps) {
    say(printable(fmt::format("step {} is saved in '{}'. The same command goes on from there.",
                              trained.progress.step, trained.checkpoint.string())));
    console.exit_as_interrupted();
  }
  console.print(printable(trained.checkpoint.string()) + "\n");
}

std::vector<Option> train_options() {
  std::vector<Option> options = model_options(
      {{"--loss", "NAME", "The output whose mean is to be lowered"},
       {"--against", "KIND",
        "Hold it against the array 'labels', as values, probabilities or logits"},
       {"--data", "FILE.npz", "Arrays with a row for each example, or NAME=FILE.npy",
        Option::repeated},
       {"--feed", "NAME=VALUE", "Feed this whole to every batch", Option::repeated},
       {"--validation", "FILE.npz", "Examples whose loss is found after each epoch",
        Option::repeated},
       {"--validation-feed", "NAME=VALUE", "In place of a --feed, for those", Option::repeated},
       {"--variables", "GLOB", "Train these; by default, the trainable ones", Option::repeated},
       {"--init", "NODE", "Run NODE first, without feeds", Option::repeated},
       {"--target", "NODE", "Run NODE with each step", Option::repeated},
       {"--optimizer", "KIND", "sgd, momentum or adam (the default)"},
       {"--learning-rate", "R", "By default 0.001"},
       {"--momentum", "M", "By default 0.9"},
       {"--epsilon", "E", "Adam's; by default 1e-8"},
       {"--clip-norm", "N", "Scale the gradients down to a norm of at most N"},
       {"--batch-size", "N", "By default what the inputs require, or else 32"},
       {"--epochs", "N", "By default 1"},
       {"--steps", "N", "The number of steps in all, in place of --epochs"},
       {"--no-shuffle", "", "Take the examples in order"},
       {"--seed", "N", "For the shuffling and the random ops; by default 0"},
       {"--snapshots", "N", "Have each loop keep N states and not every trip"},
       {"--ignore-missing-gradients", "", "Go without the custom gradients that the file lacks"},
       {"--save-every", "N", "Save after every N steps; by default 1000"},
       {"-o", "FOLDER", "For the checkpoint and loss.csv; a run that it holds is resumed"}});
  constexpr std::array shared = {"--threads", "--schedule", "--without", "--max-memory"};
  for (const Option& option : runner_options()) {
    if (std::ranges::count(shared, option.name) > 0) options.push_back(option);
  }
  return options;
}

}  // namespace

Verb train_verb() {
  return {.name = "train",
          .summary = "Fine-tune a model's variables on arrays, and write a checkpoint",
          .options = train_options(),
          .examples =
              {"sluice train net.meta --checkpoint net --loss cost --data train.npz -o tuned",
               "sluice train saved_model --loss scores --against logits --data train.npz -o tuned"},
          .perform = train_model};
}

}  // namespace sluice::cli
