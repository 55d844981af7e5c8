#pragma once

#include "core/ops/description.h"
#include "executor/compiler/translation/translation.h"

namespace sluice::ir {

/// Turns what a description does with a Sequence into loads and stores: of the words
/// in the arena's header that say where its rows are, and of the rows.
class PackedSequence final : public RowsDescriber {
 public:
  /// Emits a call of the kernel that fails, unless attempt(activation, index) gives true.
  using Rescue = std::function<void(Term index, const std::vector<int>& inputs,
                                    std::function<bool(Activation&, std::int64_t)> attempt)>;

  PackedSequence(Attempt& attempt, int input, Rescue rescue)
      : attempt_(attempt), input_(input), rescue_(std::move(rescue)) {}

  int input() const { return input_; }

  const SequenceFacts& facts() const override { return assumed().facts; }
  const RowType& type() const override { return assumed().type; }
  bool knows_shape() override;
  void expect_type(const RowType& type) override;

  Term size() override;
  void set_size(Term size) override;
  void make_room(Term index, const std::vector<int>& inputs) override;
  Term push() override;
  Term pop() override;
  Wrapped read(Term index) override;
  void write(Term index, const Wrapped& element) override;
  Term mark(Term index) override;
  void set_mark(Term index, Term mark) override;

 private:
  Assumption& assumed() const { return attempt_.assumption(input_); }
  Builder& builder() const { return attempt_.builder(); }
  Term field(header::Field field, const Type& type) const;
  Term elements() const { return field(header::elements, {Form::memory, type().dtype}); }
  Term marks() const { return field(header::marks, {Form::memory, dtype_of<PackedRows::Mark>}); }
  /// The size in this iteration, if the list can have that step; otherwise no Term.
  Term size_in_step(int step);
  Term payload_at(Term index) const;

  Attempt& attempt_;
  int input_;
  Rescue rescue_;
};

}  // namespace sluice::ir
