#include <sluice/control_flow.h>
#include <sluice/formats.h>
#include <sluice/registry.h>

#include "cli/command.h"
#include "placed_programs.h"

namespace sluice::testing {
BOOST_AUTO_TEST_SUITE(under_mpirun)
namespace {

/// Starts ranks on this machine alone, which talk over loopback. Open MPI leaks by design.
std::string mpirun(int ranks) {
  return "ASAN_OPTIONS=\"$ASAN_OPTIONS:detect_leaks=0\" mpirun --allow-run-as-root --oversubscribe "
         "--timeout 300 --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1 "
         "--mca btl self,tcp --mca btl_tcp_if_include lo -n " +
         std::to_string(ranks) + " ";
}

/// Has "loop.pb", in which task 0 counts `i` up to `trips`, and task 1 adds up 60 / (`zero_at` -
/// i).
struct SharedLoop : Shell {
  SharedLoop() {
    Graph graph(standard_ops());
    const Value trips = graph.placeholder<int>("trips");
    const Value zero_at = graph.placeholder<int>("zero_at");
    const auto goes_on = [&](Value i, Value /*total*/) { return i < trips; };
    const auto step = [&](Value i, Value total) {
      const Value next = i + 1;
      const DeviceScope scope(graph, 1);
      return std::tuple(next, total + 60 / (zero_at - i));
    };
    const Value zero = graph.constant(0);
    identity(std::get<1>(while_loop(std::tuple(zero, zero), goes_on, step)), "total");
    save_graph(graph, path("loop.pb"));
    write("total.npy", "as it was");
  }

  /// Holds if a command fails, says all of these things, and leaves the output file alone.
  Verdict ends_saying(const std::string& command, const std::vector<std::string>& sayings) const {
    const Outcome outcome = type(command);
    const auto is_said = [&](const std::string& words) {
      return outcome.err.find(words) != std::string::npos;
    };
    Verdict verdict(outcome.status != 0 && read("total.npy") == "as it was" &&
                    std::all_of(sayings.begin(), sayings.end(), is_said));
    verdict.message() << "it exited with " << outcome.status << ": " << outcome.err;
    return verdict;
  }

  const std::string run = "sluice run loop.pb --mpi --fetch total=total.npy ";
  const std::string for_ever = "--feed trips=2000000000 ";
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(random_programs_and_their_gradients_give_the_same_bits, Shell) {
  for (const int seed : {0, 4, 8, 10, 15, 23}) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const PlacedProgram placed(seed);
      const RandomProgram& program = placed.program;
      save_graph(program.graph, path("program.pb"));
      std::string command = mpirun(placed.tasks) + "sluice run program.pb --mpi";
      for (const Feed& feed : program.feeds) {
        save_npy(feed.value, path(feed.name.text() + ".npy"));
        command += " --feed " + feed.name.text() + "=" + feed.name.text() + ".npy";
      }
      const auto file_of = [](std::size_t i) { return "out" + std::to_string(i) + ".npy"; };
      for (std::size_t i = 0; i < placed.fetches.size(); ++i) {
        command += " --fetch " + placed.fetches[i].text() + "=" + file_of(i);
      }
      BOOST_TEST(output_of(command) == "");
      const auto expected = Executor(program.graph).run(program.feeds, placed.fetches);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        BOOST_TEST(same(load_npy(path(file_of(i))), expected[i]));
      }
    }
  }
}

BOOST_FIXTURE_TEST_CASE(rank_0_alone_prints_and_it_saves_the_variables_of_every_rank, Shell) {
  Graph graph(standard_ops());
  const Variable near(graph, "near", 1);
  const Variable far(graph, "far", 100);
  group({near.initializer(), far.initializer()}, "init");
  identity(far.read({far.assign_add(near.read({near.assign_add(1)}))}), "step");
  identity(near.read() + far.read(), "both");
  save_graph(graph, path("two.pb"));
  BOOST_TEST(output_of(mpirun(2) + "sluice run two.pb --mpi --place 'far=1' --init init " +
                       "--fetch step --steps 3 --save saved") == "step: int32[] = 109\n");
  BOOST_TEST(output_of("sluice run two.pb --checkpoint saved --fetch both") ==
             "both: int32[] = 113\n");
}

BOOST_FIXTURE_TEST_CASE(a_kernel_that_fails_on_another_rank_ends_both, SharedLoop) {
  BOOST_TEST(ends_saying(mpirun(2) + run + for_ever + "--feed zero_at=25",
                         {"rank 1: node 'while/FloorDiv' (FloorDiv), frame 'while@1' iteration 25",
                          "rank 0: stopped"}));
}

BOOST_FIXTURE_TEST_CASE(a_time_limit_on_one_rank_ends_both, SharedLoop) {
  const std::string endless = run + for_ever + "--feed zero_at=-1 ";
  BOOST_TEST(ends_saying(mpirun(1) + endless + "--timeout 0.1 : -n 1 " + endless,
                         {"the run timed out", "rank 1: stopped"}));
}

struct DoomedRank : SharedLoop {
  /// An endless run whose rank 1 gets a signal. That rank reads a feed from a pipe, and so is known
  /// to have joined by then.
  std::string run_ended_by(const std::string& signal) const {
    save_npy(-1, path("zero_at"));
    write("doomed", "mkfifo pipe.npy; (cat zero_at >pipe.npy; sleep 0.1; kill -" + signal +
                        " $$) >/dev/null 2>&1 &\nexec " + run + for_ever +
                        "--feed zero_at=pipe.npy");
    return mpirun(1) + run + for_ever + "--feed zero_at=-1 : -n 1 sh doomed";
  }
};

BOOST_FIXTURE_TEST_CASE(a_rank_that_is_killed_ends_the_other, DoomedRank) {
  BOOST_TEST(ends_saying(run_ended_by("KILL"), {"signal 9", "rank 0: stopped"}));
}

BOOST_FIXTURE_TEST_CASE(a_rank_whose_socket_breaks_says_why_it_stops, DoomedRank) {
  // A write to a rank that has ended raises this signal.
  BOOST_TEST(ends_saying(run_ended_by("PIPE"), {"rank 1: stopped"}));
}

BOOST_FIXTURE_TEST_CASE(ranks_with_different_options_fail_and_name_the_option, SharedLoop) {
  const std::string options =
      "loop.pb --mpi --fetch total=total.npy --feed trips=1 --feed zero_at=3";
  const std::string first = mpirun(1) + "sluice run " + options + " : -n 1 sluice ";
  const std::vector<std::pair<std::string, std::string>> seconds = {
      {"bench " + options, "the verb: it is bench here, but run on rank 0"},
      {"run " + options + " --steps 2", "the number of steps"},
      {"run " + options + " --init Const", "--init"},
      {"run " + options + " --save saved", "--save"},
      {"run " + options + " --fetch trips", "--fetch"}};
  for (const auto& [second, words] : seconds) {
    BOOST_TEST(ends_saying(first + second, {"rank 1: the ranks differ in " + words}));
  }
}

BOOST_FIXTURE_TEST_CASE(the_time_limit_ends_a_wait_between_runs, SharedLoop) {
  // Rank 1 never gets its graph, since nothing writes to the pipe.
  BOOST_TEST(ends_saying(
      "mkfifo pipe; " + mpirun(1) + run + for_ever + "--timeout 0.1 : -n 1 sluice run pipe --mpi",
      {"waiting 0.1 s for another rank"}));
}

BOOST_FIXTURE_TEST_CASE(the_time_limit_ends_the_wait_for_a_rank_that_never_joins, SharedLoop) {
  BOOST_TEST(ends_saying("mkfifo pipe; " + mpirun(1) + run + "--timeout 0.1 : -n 1 sluice run pipe",
                         {"give every rank --mpi"}));
}

BOOST_FIXTURE_TEST_CASE(a_task_without_a_rank_is_an_error, SharedLoop) {
  BOOST_TEST(ends_saying(mpirun(1) + run + "--feed trips=1 --feed zero_at=3",
                         {"it is on task 1, but the last rank is 0"}));
}

BOOST_FIXTURE_TEST_CASE(place_runs_the_tasks_in_one_process, SharedLoop) {
  const std::string plain = "sluice run loop.pb --feed trips=3 --fetch total --feed zero_at=";
  BOOST_TEST(output_of(plain + "3 --place 'while/Floor*=2'") == "total: int32[] = 110\n");
  BOOST_TEST(refuses(plain + "2 --place 'while/Floor*=2'", 1, "frame 'while@2' iteration 2"));
  BOOST_TEST(refuses(plain + "2 --partition", 1, "frame 'while@1' iteration 2"));
  BOOST_TEST(refuses(plain + "2", 1, "frame 'while' iteration 2"));
  BOOST_TEST(refuses(plain + "3 --place 'whale/*=1'", 1, "no node like 'whale/*'"));
  BOOST_TEST(refuses(plain + "3 --place 'while/*=-1'", 2, "the task in --place"));
  BOOST_TEST(refuses(plain + "3 --mpi --watch total", 2, "use --partition"));
}

BOOST_FIXTURE_TEST_CASE(a_drawing_has_a_box_for_each_task_and_an_edge_for_each_transfer,
                        SharedLoop) {
  const std::string count = "sluice draw loop.pb --partition -o loop.dot && grep -c ";
  BOOST_TEST(output_of(count + "'label=\"task [01]\"' loop.dot") == "2\n");
  // The predicate, the count and the pivot go one way, and word of each iteration comes back.
  BOOST_TEST(output_of(count + "transfer loop.dot") == "4\n");
}

BOOST_FIXTURE_TEST_CASE(a_page_and_a_trace_show_the_tasks_of_one_process, SharedLoop) {
  output_of(
      "sluice view loop.pb --partition --feed trips=2 --feed zero_at=3 --fetch total "
      "--trace loop.json -o loop.html");
  BOOST_TEST(read("loop.html").find(R"("kind":"task","label":"task 1")") != std::string::npos);
  BOOST_TEST(read("loop.json").find("while/LoopCond/at_1") != std::string::npos);
}

BOOST_FIXTURE_TEST_CASE(the_command_needs_its_module_only_for_mpi, SharedLoop) {
  const std::string copy = "./copy run loop.pb --feed trips=3 --feed zero_at=3 --fetch total";
  BOOST_TEST(output_of("cp \"$(command -v sluice)\" copy && " + copy) == "total: int32[] = 110\n");
  BOOST_TEST(refuses(copy + " --mpi", 1, "built without MPI"));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace sluice::testing
