#include "random_programs.h"

#include <array>
#include <ostream>

#include <sluice/control_flow.h>
#include <sluice/registry.h>

#include "random_dice.h"
#include "random_storage.h"

namespace sluice::testing {
namespace {

constexpr int width = 3;

/// An int32 scalar in [0, 3]. Only a program that is being unrolled knows what it will hold.
struct Count {
  Value value;
  int known = 0;
};

/// A bool scalar, and what it will hold.
struct Flag {
  Value value;
  bool is_set;
};

/// What every block of a program shares.
struct Inputs {
  Forms forms;
  Value vector, rows, no_rows;
  std::vector<Flag> flags;
  /// Only a wide program has one.
  std::optional<RandomVariable> variable = {};
};

/// A stretch of a program. A body gets a copy, with dice of its own, so it makes the same choices
/// whether it is built once, for every iteration, or not at all.
class Writer {
 public:
  Writer(const Inputs& inputs, Dice dice, int depth, Values floats, std::vector<Count> counts)
      : inputs_(&inputs),
        dice_(dice),
        depth_(depth),
        floats_(std::move(floats)),
        counts_(std::move(counts)) {}

  Value loss() {
    const auto first = std::ssize(floats_);
    if (is_wide()) {
      token_ = inputs_->variable->write(graph().constant(0.0), graph().constant(dice_.number()));
      add_table();
    }
    for (int left = 1 + dice_.below(2); left > 0; --left) {
      keep({formula()});
      keep(construct());
    }
    Value total = floats_.back();
    for (const Value value : std::span(floats_).subspan(first)) {
      if (!dice_.one_in(4)) total = total + value * dice_.number();
    }
    // Every write is needed, so that no form prunes one that another keeps.
    if (is_wide()) total = total + inputs_->variable->read(token_).first;
    return sum(sin(total));
  }

 private:
  Graph& graph() const { return inputs_->vector.graph(); }
  bool is_unrolled() const { return inputs_->forms == Forms::unrolled; }
  bool is_wide() const { return inputs_->variable.has_value(); }
  void keep(const Values& values) { floats_.insert(floats_.end(), values.begin(), values.end()); }

  Writer inner() {
    Writer writer = *this;
    writer.dice_ = dice_.fork();
    --writer.depth_;
    return writer;
  }

  /// The variable's token goes in and out of a construct after its other values.
  Values with_token(Values values) const {
    if (token_) values.push_back(token_);
    return values;
  }
  Values take_token(Values values) {
    if (!token_) return values;
    token_ = values.back();
    values.pop_back();
    return values;
  }

  /// Mostly a recent value, so that chains are long.
  Value pick() {
    const std::size_t reach = dice_.one_in(3) ? floats_.size() : 3;
    return floats_[floats_.size() - 1 - dice_.below(reach)];
  }
  Values pick(int count) {
    Values picked;
    while (std::ssize(picked) < count) picked.push_back(pick());
    return picked;
  }
  Count pick_count() {
    return dice_.one_in(2) ? counts_.back() : counts_[dice_.below(counts_.size())];
  }

  Form pick_form() {
    const bool prefers_v1 = dice_.one_in(2);
    const Forms forms = inputs_->forms;
    return forms == Forms::functional || (forms == Forms::mixed && !prefers_v1) ? Form::functional
                                                                                : Form::v1;
  }
  LoopOptions loop_options(const char* name) {
    return {name, pick_form(), std::array{1, 2, 10}[dice_.below(3)]};
  }

  Flag pick_flag() { return inputs_->flags[is_wide() ? dice_.below(inputs_->flags.size()) : 0]; }

  void add_table() {
    using Kind = RandomTable::Kind;
    Kind kind = std::array{Kind::gathered, Kind::sliced, Kind::list, Kind::array}[dice_.below(4)];
    if (kind == Kind::array && inputs_->forms != Forms::v1) kind = Kind::list;
    std::optional<LoopOptions> loop = loop_options("fill");
    if (dice_.one_in(2)) loop.reset();
    const Value base = pick() + inputs_->vector;
    const auto row = [&](Value i) { return sin(base + cast(i, DType::float64)); };
    tables_.emplace_back(graph(), is_unrolled() ? Kind::unrolled : kind, row, loop);
  }

  Value read_table() {
    const RandomTable& table =
        tables_[dice_.one_in(2) ? tables_.size() - 1 : dice_.below(tables_.size())];
    const Count index = pick_count();
    return table.read(index.value, index.known);
  }

  /// No gradient passes through a write, so what is written depends on no float input.
  Value update_variable() {
    const auto [value, token] = inputs_->variable->read(token_);
    const Value shift = cast(cast(pick_count().value, DType::int64), DType::float64);
    token_ = dice_.one_in(4) ? token : inputs_->variable->write(token, sin(value * 2.0 + shift));
    return value;
  }

  /// The value of x, with the gradient of its casts. Rounding would spoil finite differences.
  Value through_casts(Value x) {
    Value narrow = cast(x, DType::float32);
    if (dice_.one_in(4)) narrow = cast(cast(narrow, DType::complex64), DType::float32);
    const Value rounded = cast(narrow, DType::float64);
    return rounded + stop_gradient(x - rounded);
  }

  Value wide_formula() {
    const Value a = pick();
    const int choice = dice_.below(8);
    if (choice == 0) return through_casts(a);
    if (choice == 1) return after({pick()}, a);
    if (choice < 5 && token_) return a * update_variable();
    if (choice == 5) add_table();
    return sin(a + read_table());
  }

  Value formula() {
    if (is_wide() && !dice_.one_in(3)) return wide_formula();
    const Value a = pick();
    const Value b = pick();
    const double c = dice_.number();
    switch (dice_.below(9)) {
      case 0:
        return a * b;
      case 1:
        return sin(a + b);
      case 2:
        return (a - b) * 0.5;
      case 3:
        return tanh(a * c + b);
      case 4:
        return cos(a) * b;
      case 5:
        return mean(a);
      case 6:
        return sin(a + cast(pick_count().value, DType::float64));
      case 7:
        return a / (square(b) + 1.0);
      default:
        return dice_.one_in(2) ? graph().constant(c) : sin(a + c);
    }
  }

  /// Writes a few statements, and picks results from all that is in sight.
  Values block(int results) {
    for (int left = 1 + dice_.below(3); left > 0; --left) {
      keep(depth_ > 0 && dice_.one_in(3) ? construct() : Values{formula()});
    }
    Values picked = pick(results);
    if (!dice_.one_in(4)) picked[dice_.below(results)] = floats_.back();
    return picked;
  }

  Values construct() {
    switch (dice_.below(is_wide() ? 10 : 9)) {
      case 0:
      case 1:
      case 2:
        return loop();
      case 3:
      case 4:
        return take_token(two_way_branch());
      case 5:
        return take_token(three_way_branch());
      case 6:
        return scan_rows(1 + dice_.below(2));
      case 7:
        return scan_rows(0);
      default:
        return take_token(function_call());
    }
  }

  Values next_state(const Values& state) {
    keep(state);
    Values next = block(static_cast<int>(state.size()));
    for (std::size_t i = 0; i < state.size(); ++i) {
      switch (dice_.below(8)) {
        case 0:
          next[i] = state[i];
          break;
        case 1:
          next[i] = state[(i + 1) % state.size()];
          break;
        case 2:
        case 3:
        case 4:
          next[i] = sin(next[i] + state[i]);
          break;
        default:
          break;
      }
    }
    return next;
  }

  Values loop() {
    const int fixed = dice_.one_in(6) ? 0 : 2 + dice_.below(2);
    const Count trips = dice_.one_in(2) ? pick_count() : Count{graph().constant(fixed), fixed};
    const int limit = dice_.one_in(5) ? 2 : 3;
    LoopOptions options = loop_options("while");
    if (limit < 3) options.maximum_iterations = limit;
    const auto step = [body = inner()](Count i, const Values& state) {
      Writer writer = body;
      writer.counts_.push_back(i);
      return writer.with_token(writer.next_state(writer.take_token(state)));
    };

    Values state = with_token(pick(1 + dice_.below(3)));
    if (!is_unrolled()) {
      return take_token(std::get<1>(while_loop(
          std::tuple{graph().constant(0), state},
          [&](Value i, const Values& /*now*/) { return i < trips.value; },
          [&](Value i, const Values& now) {
            return std::tuple{i + 1, step({i}, now)};
          },
          options)));
    }
    for (int i = 0; i < std::min(trips.known, limit); ++i) {
      state = step({graph().constant(i), i}, state);
    }
    return take_token(state);
  }

  std::vector<std::function<Values()>> bodies(int count) {
    const int results = 1 + dice_.below(2);
    std::vector<std::function<Values()>> made;
    while (std::ssize(made) < count) {
      made.emplace_back([body = inner(), results] {
        Writer writer = body;
        return writer.with_token(writer.block(results));
      });
    }
    return made;
  }

  Values two_way_branch() {
    const auto sides = bodies(2);
    const BranchOptions options{.form = pick_form()};
    const Count count = pick_count();
    const bool by_flag = dice_.one_in(3);
    const Flag flag = pick_flag();
    if (is_unrolled()) return sides[(by_flag ? flag.is_set : count.known % 2 == 0) ? 0 : 1]();
    return cond(by_flag ? flag.value : equal(count.value % 2, 0), sides[0], sides[1], options);
  }

  /// The index may be out of range.
  Values three_way_branch() {
    const auto sides = bodies(3);
    const BranchOptions options{"case", pick_form()};
    const Count index = pick_count();
    if (is_unrolled()) return sides[std::min(index.known, 2)]();
    return switch_case(index.value, sides, options);
  }

  Values function_call() {
    const auto body = bodies(1)[0];
    return pick_form() == Form::functional ? call(graph(), body) : body();
  }

  /// A matrix, and how many rows it has.
  std::pair<Value, int> pick_rows() {
    if (dice_.one_in(8)) return {inputs_->no_rows, 0};
    if (dice_.one_in(2)) return {inputs_->rows, 2};
    Values rows = pick(3);
    for (Value& row : rows) row = sin(row + inputs_->vector);
    return {stack(rows), 3};
  }

  /// A scan; or, with no variables, a map.
  Values scan_rows(int variables) {
    const auto [rows, length] = pick_rows();
    const LoopOptions options = loop_options(variables > 0 ? "scan" : "map");
    const auto step = [body = inner()](const Values& carried, Value row) {
      Writer writer = body;
      if (carried.empty()) writer.token_ = {};  // Nothing orders the iterations of a map.
      const Values state = writer.take_token(carried);
      writer.keep({row});
      const Values next = state.empty() ? state : writer.next_state(state);
      const Value y = state.empty() ? writer.block(1)[0] : writer.pick();
      return std::pair(writer.with_token(next), sin(y + row));  // The row gives every y one shape.
    };

    Values state = variables > 0 ? with_token(pick(variables)) : Values();
    Value ys = rows;
    if (is_unrolled()) {
      Values steps(length);
      for (int i = 0; i < length; ++i) std::tie(state, steps[i]) = step(state, gather(rows, i));
      if (length > 0) ys = stack(steps);
    } else if (variables > 0) {
      std::tie(state, ys) = scan(state, rows, step, options);
    } else {
      const auto each = [&](Value row) { return step({}, row).second; };
      ys = map(rows, each, options);
    }
    if (variables > 0) state = take_token(state);
    // Each y is weighted by its row, so that their order matters.
    state.push_back(sum(reshape(ys, {-1, width}) * rows, {0}) / 3.0);
    return state;
  }

  const Inputs* inputs_;
  Dice dice_;
  int depth_;
  Values floats_;
  std::vector<Count> counts_;
  std::vector<RandomTable> tables_;
  /// Empty where the variable may not be used.
  Value token_;
};

Value add_input(RandomProgram& program, const char* name, const Tensor& value, bool has_shape) {
  const PartialShape shape = has_shape ? value.shape() : PartialShape();
  program.feeds.push_back({name, value});
  return program.graph.placeholder(name, value.dtype(), shape);
}

/// A Const, or an Identity of one, that a feed overrides.
Value add_fed_constant(RandomProgram& program, const char* name, const Tensor& written,
                       const Tensor& fed, bool is_identity) {
  program.feeds.push_back({name, fed});
  Graph& graph = program.graph;
  return is_identity ? identity(graph.constant(written), name) : graph.constant(written, name);
}

void widen(RandomProgram& program, Dice& dice, Inputs& inputs, std::vector<Count>& counts) {
  const int count = dice.below(4);
  counts.push_back({add_fed_constant(program, "k", 3 - count, count, dice.one_in(2)), count});
  const bool flag = dice.one_in(2);
  inputs.flags.push_back({add_fed_constant(program, "p", !flag, flag, dice.one_in(2)), flag});

  using Kind = RandomVariable::Kind;
  const Kind kind = dice.one_in(2) && inputs.forms == Forms::v1 ? Kind::ref : Kind::resource;
  inputs.variable.emplace(program.graph, inputs.forms == Forms::unrolled ? Kind::unrolled : kind);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Forms forms) {
  return out << std::array{"v1", "functional", "mixed", "unrolled"}[static_cast<int>(forms)];
}

RandomProgram random_program(int seed, const ProgramOptions& options) {
  static const OpRegistry ops = standard_ops();
  RandomProgram program{Graph(options.ops != nullptr ? *options.ops : ops)};
  Dice dice(seed);
  const auto floats = [&](const char* name, const Shape& shape) {
    Tensor value = Tensor::zeros(DType::float64, shape);
    for (double& element : value.mutable_values<double>()) element = dice.number();
    return program.inputs.emplace_back(add_input(program, name, value, options.static_shapes));
  };
  const auto count = [&](const char* name, int value) {
    return Count{add_input(program, name, value, true), value};
  };

  const Values variables = {floats("s", {}), floats("x", {width}), floats("w", {width})};
  const Value rows = floats("rows", {2, width});
  const Value no_rows = floats("no_rows", {0, width});
  std::vector<Count> counts = {count("m", dice.below(4)), count("n", 2 + dice.below(2))};
  const bool flag = dice.one_in(2);
  Inputs inputs{
      options.forms, variables[1], rows, no_rows, {{add_input(program, "flag", flag, true), flag}}};
  if (options.wide) widen(program, dice, inputs, counts);
  program.loss = identity(Writer(inputs, dice, options.depth, variables, counts).loss(), "loss");
  return program;
}

}  // namespace sluice::testing
