#include <sluice/sluice.h>

#include "checks.h"
#include "models.h"
#include "scratch.h"

namespace sluice::testing {
namespace {

/// y = (x with noise) w, for two classes. Its loss is infinite once w has grown past `limit`.
Session noisy_layer(double limit = 1e9) {
  Graph graph(standard_ops());
  const Variable w(graph, "w", parse_tensor("[[0.1, 0], [0, 0.1]]", DType::float64));
  const Value x = graph.placeholder<double>("x", {-1, 2});
  const Value noise = apply_op("RandomUniform", {shape_of(x)}, {{"dtype", DType::float64}});
  const Value logits = identity(matmul(x + 0.01 * noise, w.read()), "logits");
  identity(softmax(logits), "chances");
  identity(gather(logits, 1, 1) - gather(logits, 0, 1), "log_odds");
  identity(where(reduce_max(w.read()) > limit, INFINITY, -mean(logits)), "fall");
  return Session(Model(std::move(graph)), {.initialisers = {"w/init"}});
}

struct WithExamples : Scratch {
  /// Trains until that step has been taken, as if Ctrl-C came then.
  static Trained train_until(std::int64_t step, const Session& session, const Examples& examples,
                             TrainingOptions options) {
    std::stop_source stop;
    options.stop = stop.get_token();
    options.on_progress = [&](const TrainingProgress& progress) {
      if (progress.step == step) stop.request_stop();
    };
    return train(session, examples, options);
  }

  Session words{saved("words.meta"), standard_ops(), {}, {.checkpoint = saved("words")}};
  Examples sentences{load_npz(saved("train.npz"))};
  Examples points{{{"x", parse_tensor("[[1.0, 0], [0, 1], [2, 0], [0, 3], [1, 0]]")},
                   {"labels", parse_tensor("[1, 0, 1, 0, 1]")}}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(training, WithExamples)

BOOST_AUTO_TEST_CASE(a_recurrent_model_learns_and_its_checkpoint_restores) {
  std::vector<double> losses;
  const Trained trained = train(words, sentences,
                                {.output = "loss",
                                 .optimizer = {.learning_rate = 0.02},
                                 .epochs = 10,
                                 .validation = {load_npz(saved("test.npz"))},
                                 .folder = path(),
                                 .on_progress = [&](const TrainingProgress& progress) {
                                   if (progress.validation_loss)
                                     losses.push_back(*progress.validation_loss);
                                 }});
  BOOST_TEST(trained.progress.step == 70);  // Each epoch has six batches of 32, and one of 8.
  BOOST_TEST(losses.size() == 10U);
  BOOST_TEST(losses.back() < losses.front() / 2);
  BOOST_TEST(names() == "checkpoint loss.csv model-70.data-00000-of-00001 model-70.index ");
  const Model tuned = load_model(saved("words.meta"), standard_ops(), {.checkpoint = path()});
  BOOST_TEST(same(tuned.variables().get("mix"), trained.state.get("mix")));
}

BOOST_AUTO_TEST_CASE(a_resumed_run_ends_with_the_bits_and_the_log_of_an_unbroken_one) {
  TrainingOptions options{.output = "logits",
                          .loss = Loss::cross_entropy_of_logits,
                          .batch_size = 2,
                          .epochs = 4,
                          .validation = points,
                          .folder = path("whole")};
  const Trained whole = train(noisy_layer(), points, options);
  options.folder = path("broken");
  for (const int step : {0, 1, 3, 8})
    BOOST_TEST(train_until(step, noisy_layer(), points, options).progress.step == step);
  BOOST_TEST(same(train(noisy_layer(), points, options).state.get("w"), whole.state.get("w")));
  BOOST_TEST(read("broken/loss.csv") == read("whole/loss.csv"));
  options.seed = 1;
  BOOST_TEST(fails_with("was not trained with", [&] { train(noisy_layer(), points, options); }));
}

BOOST_AUTO_TEST_CASE(a_loss_that_is_not_finite_leaves_the_last_good_checkpoint) {
  points.rows.erase("labels");
  // Adam adds 1 to w in each step, so the loss is infinite after the third.
  const TrainingOptions options{.output = "fall",
                                .optimizer = {.learning_rate = 1},
                                .steps = 9,
                                .folder = path(),
                                .steps_between_saves = 1};
  BOOST_TEST(fails_with("after 3 steps: the loss is inf",
                        [&] { train(noisy_layer(2.5), points, options); }));
  BOOST_TEST(names() == "checkpoint loss.csv model-2.data-00000-of-00001 model-2.index ");
}

BOOST_AUTO_TEST_CASE(logits_and_probabilities_give_one_loss_for_either_kind_of_label) {
  const auto first_loss = [&](const char* output, Loss loss) {
    return train(noisy_layer(), points, {.output = output, .loss = loss, .steps = 1}).progress.loss;
  };
  const double expected = first_loss("logits", Loss::cross_entropy_of_logits);
  BOOST_TEST(close(expected, 0.778, 1e-3));
  BOOST_TEST(close(first_loss("chances", Loss::cross_entropy), expected));
  for (const char* labels : {"[1.0, 0, 1, 0, 1]", "[[1], [0], [1], [0], [1]]"}) {
    points.rows["labels"] = parse_tensor(labels);
    BOOST_TEST(close(first_loss("logits", Loss::cross_entropy_of_logits), expected));
    BOOST_TEST(close(first_loss("log_odds", Loss::cross_entropy_of_logits), expected));
  }
  points.rows["labels"] = parse_tensor("[[0, 1], [1, 0], [0, 1], [1, 0], [0, 1]]");
  BOOST_TEST(close(first_loss("logits", Loss::cross_entropy_of_logits), expected));
  BOOST_TEST(close(first_loss("logits", Loss::squared_error), 0.516, 1e-3));
  points.rows["labels"] = parse_tensor("[1, 0, 2, 0, 1]");
  BOOST_TEST(
      fails_with("2, which is not a class", [&] { first_loss("chances", Loss::cross_entropy); }));
  BOOST_TEST(fails_with("not a probability", [&] { first_loss("log_odds", Loss::cross_entropy); }));
  BOOST_TEST(fails_with("has the shape [2]", [&] { first_loss("logits", Loss::squared_error); }));
}

BOOST_AUTO_TEST_CASE(both_copies_of_a_keras_weight_are_saved) {
  const Session keras(saved("keras"), standard_ops());
  const Trained trained =
      train(keras, points,
            {.output = "output_0", .loss = Loss::cross_entropy_of_logits, .folder = path()});
  const Checkpoint tuned = load_checkpoint(trained.checkpoint);
  const auto weight = [&](const std::string& key) {
    return tuned.at(key + "/.ATTRIBUTES/VARIABLE_VALUE");
  };
  BOOST_TEST(weight("variables/0").values<float>()[0] > 1);
  BOOST_TEST((identical(weight("variables/0"), weight("_all_variables/0")) ||
              identical(weight("variables/0"), weight("_all_variables/1"))));
}

BOOST_AUTO_TEST_CASE(a_folder_is_resumed_only_by_the_run_that_it_holds) {
  TrainingOptions options{.output = "loss", .steps = 1, .folder = path()};
  const std::filesystem::path first = train(words, sentences, options).checkpoint;
  options.steps = 2;
  const auto is_refused = [&](const char* part, const Session& session, const Examples& examples) {
    return fails_with(part, [&] { train(session, examples, options); });
  };
  BOOST_TEST(is_refused("same examples", words, {load_npz(saved("test.npz"))}));
  const Session from_first(saved("words.meta"), standard_ops(), {}, {.checkpoint = first});
  // As if a kill had come before the checkpoint was named.
  std::filesystem::remove(path("checkpoint"));
  BOOST_TEST(train(from_first, sentences, options).progress.step == 2);
  BOOST_TEST(is_refused("same starting point", from_first, sentences));
  write("loss.csv", "my own notes");
  BOOST_TEST(is_refused("is not the log", words, sentences));
}

BOOST_AUTO_TEST_CASE(only_the_variables_that_match_a_pattern_change) {
  const State state =
      train(words, sentences, {.output = "loss", .variables = {"read*"}, .steps = 2}).state;
  BOOST_TEST(same(state.get("mix"), words.model().variables().get("mix")));
  BOOST_TEST(!identical(state.get("read_out"), words.model().variables().get("read_out")));
  BOOST_TEST(fails_with(
      "like 'nix'", [&] { train(words, sentences, {.output = "loss", .variables = {"nix"}}); }));
}

BOOST_AUTO_TEST_CASE(examples_that_do_not_fit_are_refused) {
  const auto train_with = [&](const char* goal) {
    sentences.rows["goal"] = parse_tensor(goal, DType::float64);
    train(words, sentences, {.output = "loss"});
  };
  BOOST_TEST(fails_with("200 rows, but another has 2", [&] { train_with("[1, 2]"); }));
  BOOST_TEST(fails_with("has no rows", [&] { train_with("1"); }));
}

BOOST_AUTO_TEST_CASE(an_archive_that_is_damaged_anywhere_is_refused_or_read_whole) {
  const std::string bytes = content_of(saved("train.npz"));
  for (std::size_t at = 0; at < bytes.size(); at += 7) {
    std::string changed = bytes;
    changed[at] = static_cast<char>(~changed[at]);
    for (const std::string& damaged : {changed, bytes.substr(0, at)}) {
      try {
        // A zip archive has no checksum for its names.
        for (const auto& [name, array] : load_npz(write("damaged.npz", damaged)))
          BOOST_TEST((!sentences.rows.contains(name) || same(array, sentences.rows.at(name))));
      } catch (const Error& failure) {
        BOOST_TEST(failure.problem().starts_with("cannot read"));
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
