/// The files that a command writes: what it refuses, and what it leaves when it is ended.

#include <sluice/formats.h>

#include "cli/command.h"

namespace sluice::testing {
namespace {

/// In `g.txt`, `bump` adds x to a variable that `set` fills, and `never` waits for an endless loop.
struct WithOutputs : Shell {
  WithOutputs() {
    write("g.txt", R"(
        x: float64[] = Placeholder()
        y = Neg(x)
        v: resource = VarHandleOp() {dtype = float64, shape = shape[], shared_name = "v"}
        one: float64 = Const() {value = 1}
        set = AssignVariableOp(v, one)
        bump = AssignAddVariableOp(v, x)
        size = Const() {value = [100000]}
        large = Fill(size, x)
        never = While(x) {cond = @always, body = @same}
        function @always(a: float64) {
          yes = Const() {value = true}
          return (yes)
        }
        function @same(a: float64) {
          b = Neg(a)
          return (b)
        })");
  }

  /// Holds if a command refuses to write over one of its inputs, and leaves it as it was.
  Verdict keeps(const std::string& input, const std::string& command) const {
    const std::string before = read(input);
    const Verdict refusal = refuses(command, 1, "would replace");
    return read(input) == before ? refusal : Verdict(false);
  }

  /// Becomes `command`, which gets a signal once the shell's `condition` holds.
  static std::string signalled(const std::string& signal, const std::string& condition,
                               const std::string& command) {
    return "(until " + condition + "; do kill -0 $$ || exit; sleep 0.01; done; kill -" + signal +
           " $$) >/dev/null 2>&1 & exec env --default-signal " + command;
  }

  /// The exit status of a script as a shell gives it, which for a signal is 128 and its number.
  int status_of(const std::string& script) const {
    const Scratch elsewhere;
    return type("sh " + elsewhere.write("script", script).string() + "; exit $?").status;
  }

  const std::string run = "sluice run g.txt --feed x=2 ";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(outputs, WithOutputs)

BOOST_AUTO_TEST_CASE(a_bad_output_path_is_refused_before_the_model_is_read) {
  for (const std::string words : {"run absent --fetch y=no/y.npy", "bench absent --save no/c",
                                  "run absent --trace no/t.json", "view absent -o no/p.html",
                                  "draw absent -o no/d.dot", "convert absent --to v1 -o no/g.pb"}) {
    BOOST_TEST(refuses("sluice " + words, 1, "its folder does not exist"));
  }
  BOOST_TEST(refuses("sluice run absent --save c --fetch y=./c.index", 1, "named twice"));
}

BOOST_AUTO_TEST_CASE(an_output_does_not_replace_an_input_of_another_kind) {
  output_of("ln -s g.txt link && ln g.txt twin && " + run + "--init set --fetch y=y.npy --save c");
  for (const std::string words : {"--fetch y=g.txt", "--fetch y=link", "--fetch y --trace twin"}) {
    BOOST_TEST(keeps("g.txt", run + words));
  }
  BOOST_TEST(keeps("g.txt", "sluice view g.txt --feed x=2 --fetch y -o ./g.txt"));
  BOOST_TEST(keeps("g.txt", "sluice convert g.txt --to v1 -o g.txt"));
  BOOST_TEST(keeps("y.npy", "sluice run g.txt --feed x=y.npy --fetch y --trace y.npy"));
  BOOST_TEST(keeps("y.npy", "sluice extract g.txt --set x=y.npy --keep y -o y.npy"));
  const std::string shard = "c.data-00000-of-00001";
  BOOST_TEST(keeps(shard, run + "--checkpoint c.index --fetch y=" + shard));
  BOOST_TEST(keeps("c.index", run + "--checkpoint c --fetch y=c.index"));

  output_of("mkdir -p m/variables && cp c.index m/variables/variables.index");
  write("m/saved_model.pb", "\x08\x01\x12");
  for (const std::string part : {"m/saved_model.pb", "m/variables/variables.index"}) {
    BOOST_TEST(keeps(part, "sluice convert m --to v1 -o " + part));
    BOOST_TEST(keeps(part, "sluice convert m/saved_model.pb --to v1 -o " + part));
  }
}

BOOST_AUTO_TEST_CASE(an_output_may_replace_an_input_of_its_own_kind) {
  output_of("sluice convert g.txt --to v1 -o g.pb && sluice extract g.pb --keep y -o g.pb");
  output_of(run + "--init set --fetch y=y.npy --save c");
  output_of(
      "sluice run g.txt --checkpoint c --feed x=y.npy --fetch y=y.npy --target bump --save c");
  BOOST_TEST(same(load_npy(path("y.npy")), 2.0));
}

BOOST_AUTO_TEST_CASE(a_dash_is_standard_output_and_sends_the_text_to_standard_error) {
  const Outcome outcome = type(run + "--fetch y=- --fetch x --watch y");
  BOOST_TEST(outcome.out == encode_npy(-2.0));
  BOOST_TEST(outcome.err == "y: float64[] = -2\nx: float64[] = 2\n");
  BOOST_TEST(output_of("sluice draw g.txt -o -").starts_with("digraph"));
  BOOST_TEST(refuses(run + "--fetch y=- --trace -", 2, "only one file"));
  BOOST_TEST(refuses(run + "--save -", 2, "takes a prefix"));
  BOOST_TEST(names() == "g.txt ");

  output_of("echo earlier >log; " + run + "--fetch y=/dev/stdout >>log");
  BOOST_TEST(read("log") == "earlier\n" + encode_npy(-2.0));
}

BOOST_AUTO_TEST_CASE(an_extension_of_another_format_gets_a_warning) {
  const std::string convert = "sluice convert g.txt --to v1 -o ";
  BOOST_TEST(refuses(convert + "x.meta", 0, "'x.meta' will hold a GraphDef"));
  BOOST_TEST(refuses(convert + "saved_model.pb", 0, "not a SavedModel"));
  BOOST_TEST(refuses(run + "--fetch y=y.CSV", 0, "'y.CSV' will hold a .npy array"));
  output_of(run + "--fetch y=y.1");
  BOOST_TEST(names() == "g.txt saved_model.pb x.meta y.1 y.CSV ");
}

BOOST_AUTO_TEST_CASE(a_signal_before_the_renames_leaves_the_old_files_and_no_others) {
  write("y.npy", "old");
  output_of("mkfifo pipe");
  // The array is staged, and the command then waits for the pipe to have a reader.
  const std::string command = run + "--fetch y=y.npy --fetch x=pipe";
  for (const auto& [signal, status] : {std::pair("INT", 130), {"TERM", 143}, {"HUP", 129}}) {
    BOOST_TEST(status_of(signalled(signal, "test -s .sluice-*", command)) == status);
    BOOST_TEST(names() == "g.txt pipe y.npy ");
    BOOST_TEST(read("y.npy") == "old");
  }
}

BOOST_AUTO_TEST_CASE(after_the_renames_a_signal_lets_the_command_finish) {
  // What it prints fills the pipe, which is emptied only after the signal.
  write("interrupted",
        signalled("INT", "test -e y.npy", run + "--fetch y=y.npy --fetch large --json"));
  const Outcome outcome = type(
      "(sh interrupted; echo $? >&2) | "
      "(until test -e y.npy; do sleep 0.01; done; sleep 0.5; cat >/dev/null)");
  BOOST_TEST(outcome.err == "0\n");
}

BOOST_AUTO_TEST_CASE(a_broken_pipe_leaves_no_temporary_file) {
  type("env --default-signal " + run + "--fetch y=y.npy --fetch large=/dev/stdout | true");
  BOOST_TEST(names() == "g.txt ");
}

BOOST_AUTO_TEST_CASE(a_run_that_fails_or_times_out_still_writes_its_trace_and_nothing_else) {
  BOOST_TEST(refuses(run + "--target bump --fetch y=y.npy --trace a.json", 1,
                     "'a.json' shows the run that failed"));
  BOOST_TEST(read("a.json").find("node 'bump'") != std::string::npos);
  BOOST_TEST(
      refuses("sluice view g.txt --feed x=2 --fetch never --timeout 0.05 --trace b.json -o b.html",
              1, "timed out"));
  BOOST_TEST(read("b.json").find("timed out") != std::string::npos);
  BOOST_TEST(names() == "a.json b.html b.json g.txt ");
}

BOOST_AUTO_TEST_CASE(a_slow_layout_gives_way_to_a_quick_one_and_that_to_an_error) {
  // These stand-ins for Graphviz raise the alarm that would end a slow one.
  const std::string draw = "chmod +x dot; PATH=\"$PWD:$PATH\" sluice draw g.txt -o g.svg";
  write("dot", "#!/bin/sh\nkill -ALRM $$\n");
  BOOST_TEST(refuses(draw, 1, "did not lay out"));
  write("dot", "#!/bin/sh\ntest $# = 1 && kill -ALRM $$\necho \"$*</svg>\"\n");
  output_of(draw);
  BOOST_TEST(read("g.svg").find("splines=line") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(graphviz_ends_with_the_command) {
  // The stand-in inherits the pipe to `cat`, and would write to it if it outlived its parent.
  write("dot", "#!/bin/sh\nkill -KILL $PPID\nsleep 1 3>&-\necho alive >&3\n");
  BOOST_TEST(type("chmod +x dot; PATH=\"$PWD:$PATH\" sluice draw g.txt -o g.svg 3>&1 | cat").out ==
             "");
}

BOOST_AUTO_TEST_CASE(compare_looks_at_the_variables_that_a_run_changes) {
  const std::string compare = "sluice compare g.txt --init set --feed x=2 --target bump ";
  const std::string table = output_of(compare);
  BOOST_TEST(table.find("difference in variable v") != std::string::npos);
  BOOST_TEST(table.ends_with("The columns agree on 1 tensor. There is no difference at all.\n"));

  output_of("sed s/AssignAdd/AssignSub/ g.txt >less.txt");
  const Outcome outcome = type(compare + "less.txt");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(outcome.out.ends_with(
      "The columns disagree: 'variable v' differs in the column 'second': "
      "element 0 is -1, not 3. The worst difference is 4, in 'variable v'.\n"));
  BOOST_TEST(refuses("sluice compare g.txt --feed x=2 --target y", 1, "nothing to compare"));
}

BOOST_AUTO_TEST_CASE(a_changed_variable_that_the_other_graph_lacks_is_a_disagreement) {
  // The change is within the tolerance, and the other graph is given the same checkpoint.
  write("stateless.txt", "x: float64[] = Placeholder()\nbump = Neg(x)");
  output_of(run + "--target set --save c");
  const Outcome outcome =
      type("sluice compare g.txt stateless.txt --checkpoint c --feed x=1e-9 --target bump");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(outcome.err.find("no such variable") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
