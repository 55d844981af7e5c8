/// Conversion changes no bit of what a random graph computes.

#include <cstdlib>
#include <map>
#include <random>

#include <sluice/control_flow.h>
#include <sluice/formats.h>
#include <sluice/gradients.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "control_flow/conversions.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

/// Calls `check` for each seed below `count`, or below SLUICE_SEEDS if that is set.
void for_seeds(int count, const std::function<void(int)>& check) {
  if (const char* wanted = std::getenv("SLUICE_SEEDS")) count = std::stoi(wanted);
  for (int seed = 0; seed < count; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      try {
        check(seed);
      } catch (const Error& failure) {
        BOOST_ERROR(failure.what());
      }
    }
  }
}

RandomProgram program_in_some_form(int seed, int depth) {
  return random_program(seed, {static_cast<Forms>(seed % 3), seed % 2 == 0, depth});
}

/// Adds the gradients of `target`, and returns their sum.
Value add_gradients(Graph& graph, const char* target, bool use_optionals, std::string name) {
  const Values sources = {graph.value("s"), graph.value("x"), graph.value("rows")};
  const Gradients found =
      gradients({graph.value(target)}, sources,
                {.unconnected = Unconnected::zeros, .use_optionals = use_optionals});
  return identity(found[0] + sum(sin(found[1])) + sum(sin(found[2])), std::move(name));
}

/// Writes nests of loops and branches that update one variable, in an order that shows.
class EffectWriter {
 public:
  EffectWriter(Graph& graph, int seed)
      : dice_(seed + 1),
        total_(graph, "total", 1),
        form_(seed % 2 == 0 ? Form::v1 : Form::functional) {}

  const Variable& total() const { return total_; }

  /// Each statement waits for `turn`, and gives one for the next to wait for.
  Value block(Value turn, int depth) {
    for (int left = 1 + below(3); left > 0; --left) {
      const int kind = below(depth > 0 ? 5 : 2);
      if (kind == 0) turn = after({write(turn)}, turn);
      if (kind == 1) turn = total_.read({turn}) % 7;
      if (kind == 2) turn = branch(turn, depth - 1);
      if (kind > 2) turn = loop(turn, depth - 1, kind == 4);
    }
    return turn;
  }

 private:
  int below(int limit) { return static_cast<int>(dice_() / 16 % limit); }

  const Node& write(Value turn) {
    return total_.assign((total_.read({turn}) * 3 + turn + below(9)) % 10007);
  }

  Value branch(Value turn, int depth) {
    const auto side = [&] { return below(4) == 0 ? turn : block(identity(turn), depth); };
    return cond(equal(turn % 2, 0), side, side, {.form = form_});
  }

  Value loop(Value turn, int depth, bool test_writes) {
    const int trips = below(3);
    const auto goes_on = [&](Value i, Value now) {
      return (test_writes ? after({write(now)}, i) : i) < trips;
    };
    const auto step = [&](Value i, Value now) { return std::tuple(i + 1, block(now, depth)); };
    const std::tuple start(turn.graph().constant(0), turn);
    return std::get<1>(while_loop(start, goes_on, step, {.form = form_}));
  }

  std::minstd_rand dice_;
  Variable total_;
  Form form_;
};

/// Wires Switches and Merges as no builder would: branches interleave, share predicates, nest in
/// either order, and read inside each other.
class TangleWriter {
 public:
  TangleWriter(Graph& graph, int seed) : dice_(seed + 1), total_(graph, "total", 1) {
    wires_.push_back({graph.placeholder<int>("x", Shape{})});
    turn_ = &wires_[0].value.node();
    add_predicate(wires_[0]);
    for (int left = 25; left > 0; --left) add_something();
    Value result = wires_[0].value;
    for (Wire wire : std::vector(wires_.end() - 6, wires_.end())) {
      while (!wire.sides.empty()) wire = merged(wire);
      result = (result * 5 + wire.value) % 10007;
    }
    identity(result + total_.read({*turn_}), "y");
  }

 private:
  /// A value, and the side of each predicate on which it is live.
  struct Wire {
    Value value;
    std::map<int, bool> sides = {};
  };

  int below(std::size_t limit) { return static_cast<int>(dice_() / 16 % limit); }

  /// A wire that is live together with `other`, at times.
  Wire pick(const Wire& other) {
    for (;;) {
      const Wire& wire = wires_[wires_.size() - 1 - below(1 + below(wires_.size()))];
      if (std::ranges::none_of(wire.sides, [&](const auto& side) {
            return other.sides.contains(side.first) && other.sides.at(side.first) != side.second;
          })) {
        return wire;
      }
    }
  }

  static Wire joined(Value value, Wire a, Wire b) {
    a.sides.merge(b.sides);
    return {value, a.sides};
  }

  void add_predicate(const Wire& wire) {
    predicates_.push_back({equal((wire.value / (1 + below(3))) % 2, 0), wire.sides});
  }

  Wire switched(const Wire& wire, int predicate, bool side) {
    const Wire& test = predicates_[predicate];
    const v1::Switched ports =
        v1::switch_on(wire.value, below(2) == 0 ? test.value : identity(test.value));
    Wire result = joined(identity(side ? ports.if_true : ports.if_false), wire, test);
    result.sides[predicate] = side;
    return result;
  }

  /// Closes a wire's branch on its latest predicate, on which no other of them can depend.
  Wire merged(Wire wire) {
    const auto [predicate, side] = *wire.sides.rbegin();
    wire.sides.erase(predicate);
    Wire other = switched(wires_[0], predicate, !side);
    for (const auto& [outer, wanted] : wire.sides) other = switched(other, outer, wanted);
    const v1::Merged merge = v1::merge({wire.value, other.value});
    return {below(6) == 0 ? merge.value + merge.index : merge.value, wire.sides};
  }

  void add_something() {
    const Wire a = pick(wires_[0]);
    const Wire b = pick(a);
    switch (below(8)) {
      case 0:
        add_predicate(a);
        return wires_.push_back({a.value + 1, a.sides});
      case 1:
        return wires_.push_back(joined((a.value * 3 + b.value) % 101, a, b));
      case 2:
        return wires_.push_back(joined(after({a.value}, b.value), a, b));
      case 3:
        return wires_.push_back(a.sides.empty() ? a : merged(a));
      case 4: {
        const Value before = total_.read({*turn_});
        const Node& write = total_.assign((before * 3 + a.value) % 10007);
        turn_ = &v1::control_trigger({write});
        return wires_.push_back({after({write}, before), a.sides});
      }
      default:
        const int predicate = below(predicates_.size());
        const Wire data = pick(predicates_[predicate]);
        const auto known = data.sides.find(predicate);
        const bool side = known != data.sides.end() ? known->second : below(2) == 0;
        return wires_.push_back(switched(data, predicate, side));
    }
  }

  std::minstd_rand dice_;
  Variable total_;
  const Node* turn_;
  std::vector<Wire> wires_, predicates_;
};

BOOST_AUTO_TEST_SUITE(round_trips)

BOOST_AUTO_TEST_CASE(random_programs_give_the_bits_of_the_unrolled_one) {
  for_seeds(30, [](int seed) {
    const RandomProgram program = program_in_some_form(seed, 3);
    const Trial trial{program.feeds, {"loss"}};
    check_round_trip(program.graph, trial,
                     trial.run(random_program(seed, {.forms = Forms::unrolled}).graph));
  });
}

BOOST_AUTO_TEST_CASE(first_and_second_derivatives_keep_their_bits) {
  for_seeds(9, [](int seed) {
    RandomProgram program = program_in_some_form(seed, 2);
    add_gradients(program.graph, "loss", seed % 5 != 1, "first");
    add_gradients(program.graph, "first", seed % 5 != 1, "second");
    const Trial trial{program.feeds, {"loss", "first", "second"}};
    check_round_trip(program.graph, trial, trial.run(program.graph));
  });
}

BOOST_AUTO_TEST_CASE(a_converted_gradient_can_be_differentiated_again) {
  for_seeds(6, [](int seed) {
    RandomProgram program = program_in_some_form(seed, 2);
    RandomProgram unrolled = random_program(seed, {.forms = Forms::unrolled, .depth = 2});
    add_gradients(program.graph, "loss", true, "first");
    add_gradients(unrolled.graph, "loss", true, "first");
    add_gradients(unrolled.graph, "first", true, "second");
    const Trial trial{program.feeds, {"second"}};
    const std::vector<Name> keep = Trial{program.feeds, {"first"}}.names();
    for (Graph graph : {to_functional(program.graph, keep), to_v1(program.graph, keep)}) {
      add_gradients(graph, "first", true, "second");
      BOOST_TEST(close(trial.run(graph)[0], trial.run(unrolled.graph)[0], 1e-9));
    }
  });
}

BOOST_AUTO_TEST_CASE(effects_keep_their_order) {
  for_seeds(30, [ops = standard_ops()](int seed) {
    Graph graph(ops);
    EffectWriter writer(graph, seed);
    const Value turn = writer.block(graph.placeholder<int>("x", Shape{}), 3);
    identity(writer.total().read({turn}) * 8 + turn, "y");
    const Trial trial{{{"x", seed / 2 % 4}}, {"y"}, {"total/init"}};
    check_round_trip(graph, trial, trial.run(graph));
  });
}

BOOST_AUTO_TEST_CASE(tangled_branches_are_sorted_into_ifs) {
  for_seeds(30, [ops = standard_ops()](int seed) {
    Graph graph(ops);
    const TangleWriter writer(graph, seed);
    for (const int x : {seed, seed + 1, seed + 6}) {
      const Trial trial{{{"x", x}}, {"y"}, {"total/init"}};
      check_round_trip(graph, trial, trial.run(graph));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_graph_does_not_grow_as_it_goes_back_and_forth) {
  for_seeds(12, [ops = standard_ops()](int seed) {
    Graph with_effects(ops);
    EffectWriter(with_effects, seed).block(with_effects.placeholder<int>("x", Shape{}), 2);
    for (const Graph& graph : {program_in_some_form(seed, 2).graph, with_effects}) {
      const Graph once = to_functional(to_v1(graph));
      const Graph twice = to_functional(to_v1(once));
      BOOST_TEST(summarize(twice).node_count <= summarize(once).node_count);
      BOOST_TEST(summarize(twice).function_count <= summarize(once).function_count);
    }
  });
}

BOOST_AUTO_TEST_CASE(the_result_is_the_same_each_time_and_survives_a_file) {
  for_seeds(6, [](int seed) {
    const RandomProgram program = program_in_some_form(seed, 2);
    const Trial trial{program.feeds, {"loss"}};
    const Graph copy = program.graph;
    for (const auto convert : {to_functional, to_v1}) {
      const std::string bytes = encode_graph(convert(program.graph, {}));
      BOOST_TEST((encode_graph(convert(copy, {})) == bytes));
      trial.check(decode_graph(bytes, copy.ops()), trial.run(copy));
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing
