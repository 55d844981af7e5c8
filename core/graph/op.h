#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/registry.h>

namespace sluice {

/// What an op means to the executor and to the transforms. RefSwitch has the role of Switch, etc.
enum class Role : std::uint8_t {
  ordinary,  ///< Has a kernel, and nothing else is known of it.
  unknown,   ///< Not in the registry.
  constant,
  placeholder,
  argument,  ///< A function's argument, or a feed.
  identity,
  marker,  ///< Runs as an identity, but means more: StopGradient, PlaceholderWithDefault.
  no_op,
  // The ends of an edge between two tasks. Only partitioning makes them.
  send,
  receive,
  // The v1 form.
  switch_,  ///< Switch and _SwitchN.
  merge,
  enter,
  exit,
  next_iteration,
  loop_cond,
  control_trigger,
  // The functional form.
  if_,
  case_,
  while_,
  call,
};

constexpr bool is_functional(Role role) { return role >= Role::if_; }
constexpr bool is_v1_primitive(Role role) { return role >= Role::switch_ && role < Role::if_; }

namespace detail {

/// An OpDef with its signature parsed.
class Op {
 public:
  /// One input or output of the signature, which may stand for several values. Its text is the
  /// OpDef's.
  struct Arg {
    std::string_view name;
    std::string_view type_attr;
    std::string_view count_attr;   ///< Set for "N * T".
    DType dtype = DType::unknown;  ///< If it is fixed; otherwise type_attr gives it.
    bool is_type_list = false;     ///< Set for "Tin...".
    bool is_ref = false;
  };

  Op(OpDef def, Role role);
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  /// Stands for an op that is not registered, on one node. `port_names` are those by which a
  /// function's body names that node's outputs.
  static std::shared_ptr<const Op> unknown(std::string name, std::vector<std::string> port_names);
  /// The registered op of that name, or null.
  static std::shared_ptr<const Op> find(const OpRegistry& ops, std::string_view name);
  static void add(OpRegistry& ops, OpDef def, Role role);
  /// Replaces each ordinary op's KernelMaker by adapt(it). No graph may be using the ops yet.
  static void adapt_kernels(OpRegistry& ops, KernelMaker (*adapt)(KernelMaker));
  /// Marks the ops that are not named in `first_release`, which is words between spaces or line
  /// ends. No graph may be using the ops yet.
  static void mark_recent(OpRegistry& ops, std::string_view first_release);
  static OpRegistry without_recent(const OpRegistry& ops);

  /// Tells whether it is a standard op that the first release lacked. A program written then may
  /// have an op of its own by that name, and a listing written then has it as an unknown op.
  bool is_recent() const { return is_recent_; }
  const OpDef& def() const { return def_; }
  Role role() const { return role_; }

  /// Adds the attrs that follow from the inputs, and then the defaults, where they are missing.
  void complete(Attrs& attrs, std::span<const Value> inputs) const;
  /// The type that each of `count` inputs must have; unknown where the attrs do not say. Throws
  /// Error if the op cannot take that many.
  std::vector<ValueType> input_types(const Attrs& attrs, std::size_t count) const;
  /// The outputs' types, without shapes. The attrs must be complete.
  std::vector<ValueType> output_types(const Attrs& attrs) const;
  /// How a function's body names each output after the node's name: "output_true:0".
  std::vector<std::string> port_names(const Attrs& attrs) const;

 private:
  std::vector<std::size_t> input_counts(const Attrs& attrs, std::size_t total) const;

  OpDef def_;
  Role role_;
  bool is_recent_ = false;
  std::vector<Arg> inputs_, outputs_;
  std::vector<std::string> unknown_port_names_;
};

}  // namespace detail

using detail::Op;

/// Registers Const, Placeholder, Identity and the control-flow ops of both forms.
void add_core_ops(OpRegistry& ops);

}  // namespace sluice
