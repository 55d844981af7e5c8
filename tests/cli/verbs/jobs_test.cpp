/// Migrating and fine-tuning a model, beyond what the guides show.

#include "cli/command.h"
#include "models.h"

namespace sluice::testing {
namespace {

struct WithWords : Shell {
  WithWords() {
    for (const char* name :
         {"words.meta", "words.index", "words.data-00000-of-00001", "train.npz", "test.npz"})
      std::filesystem::copy(saved(name), path());
  }

  const std::string old = " words.meta --checkpoint words ";
  const std::string train = "sluice train" + old + "--loss loss --data train.npz --batch-size 4 ";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(jobs, WithWords)

BOOST_AUTO_TEST_CASE(a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one) {
  const std::string command = train + "--steps 60 --save-every 1 -o ";
  output_of(command + "whole");
  // It spends most of its time saving, so that is where most kills land.
  type("for step in 5 15 25 35 45; do " + command +
       "broken & "
       "until [ \"$(cat broken/loss.csv | wc -l)\" -gt $step ]; do kill -0 $! || break; done; kill "
       "-KILL $!; wait; done");
  BOOST_TEST(type(command + "broken").out == "broken/model-60\n");
  output_of("diff -r whole broken");
}

BOOST_AUTO_TEST_CASE(a_signal_saves_the_step_under_way) {
  const Outcome outcome = type(
      "(until [ -e tuned/checkpoint ]; do kill -0 $$ || exit; sleep 0.01; done; kill -INT $$) & "
      "exec " +
      train + "--epochs 1000000 --save-every 7 -o tuned");
  BOOST_TEST(outcome.status == 130);
  BOOST_TEST(outcome.err.find("The same command goes on from there") != std::string::npos);
  const std::string last_step = output_of("tail -n 1 tuned/loss.csv | cut -d , -f 1 | tr -d '\\n'");
  BOOST_TEST(read("tuned/checkpoint").find("model-" + last_step + '"') != std::string::npos);
}

BOOST_AUTO_TEST_CASE(training_that_makes_no_sense_is_refused) {
  BOOST_TEST(refuses(train + "--epochs 2 --steps 2 -o tuned", 2, "not both"));
  BOOST_TEST(refuses(train + "--momentum 0.5 -o tuned", 2, "--optimizer momentum"));
  BOOST_TEST(refuses(train + "--data test.npz -o tuned", 2, "twice"));
  BOOST_TEST(refuses(train + "--against logits -o tuned", 1, "named 'labels'"));
  BOOST_TEST(refuses("sluice train words.meta --loss loss --data train.npz -o tuned", 1,
                     "(--checkpoint)"));
  BOOST_TEST(!std::filesystem::exists(path("tuned")));
}

BOOST_AUTO_TEST_CASE(feeds_come_from_an_archive_whole_or_by_name) {
  const std::string run = "sluice run" + old + "--fetch loss --feed ";
  BOOST_TEST(output_of(run + "test.npz") == output_of(run + "words=test.npz --feed goal=test.npz"));
  BOOST_TEST(refuses(run + "score=test.npz", 1, "only 'goal', 'words'"));
  BOOST_TEST(refuses(run + "absent.npz", 1, "no such file"));
  BOOST_TEST(refuses(run + "test.npz --fetch score=test.npz", 1, "would replace"));
}

BOOST_AUTO_TEST_CASE(random_feeds_keep_to_their_ranges_and_sizes) {
  const std::string run = "sluice run" + old + "--fetch words --random-feeds 0 ";
  BOOST_TEST(output_of(run + "--size 2 --range words=7..7") ==
             "words: int32[2, 2] = [[7, 7], [7, 7]]\n");
  BOOST_TEST(output_of(run + "--size 30 --range words=-1..1 | tr -d '][,' | cut -d = -f 2 | tr -s "
                             "' ' '\\n' | LC_ALL=C sort -u | tr -d '\\n'") == "-101");
  BOOST_TEST(refuses(run + "--range words=3..1", 2, "a range"));
  BOOST_TEST(refuses(run + "--size 1.5", 2, "a size"));
}

BOOST_AUTO_TEST_CASE(two_checkpoints_of_one_model_disagree_in_the_worst_place) {
  output_of(train + "--variables read_out --steps 3 -o tuned");
  const Outcome outcome =
      type("sluice compare" + old +
           "words.meta --other-checkpoint tuned --feed test.npz --fetch words --fetch score");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(outcome.out.ends_with(", in 'score'.\n"), outcome.out);
}

BOOST_AUTO_TEST_CASE(a_saved_model_never_replaces_its_source_and_needs_values) {
  const std::string convert = " --to functional --out y=score --saved-model -o new";
  BOOST_TEST(refuses("sluice convert words.meta" + convert, 1, "no variable has a value"));
  output_of("sluice convert" + old + convert);
  BOOST_TEST(refuses("sluice convert new" + convert, 1, "a part of the model 'new'"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
