#include <sluice/ops.h>

#include "cases.h"

namespace sluice::testing {
namespace {

Attrs of_type(DType dtype = DType::float64) { return {{"element_dtype", dtype}}; }
Value number(Value beside, int n) { return beside.graph().constant(n); }
Value any_shape(Value beside) { return number(beside, -1); }

Value reserved(Value beside, int length, DType dtype = DType::float64) {
  return apply_op("TensorListReserve", {any_shape(beside), number(beside, length)}, of_type(dtype));
}
Value rows_of(Value x) { return apply_op("TensorListFromTensor", {x, any_shape(x)}); }
Value stacked(Value list) {
  return apply_op("TensorListStack", {list, any_shape(list)}, of_type());
}
Value item(Value list, int index, DType dtype = DType::float64) {
  return apply_op("TensorListGetItem", {list, number(list, index), any_shape(list)},
                  of_type(dtype));
}
Value with_item(Value list, int index, Value x, bool grows = false) {
  return apply_op("TensorListSetItem", {list, number(list, index), x},
                  {{"resize_if_index_out_of_bounds", grows}});
}
Value pushed(Value list, Value x) { return apply_op("TensorListPushBack", {list, x}); }
/// The rest, and the last element.
Values popped(Value list, DType dtype = DType::float64) {
  return list.graph().add({"TensorListPopBack", {list, any_shape(list)}, of_type(dtype)}).outputs();
}

Value wrapped(const Values& components) { return apply_op("OptionalFromValue", components); }
Values unwrapped(Value optional, const std::vector<DType>& dtypes = {DType::float64}) {
  const Attrs attrs = {{"output_types", dtypes},
                       {"output_shapes", std::vector<PartialShape>(dtypes.size())}};
  return optional.graph().add({"OptionalGetValue", {optional}, attrs}).outputs();
}

RuleCase showing(const char* claim, std::vector<const char*> inputs,
                 Values (*program)(const Values&)) {
  return {claim, std::move(inputs), {}, program};
}

std::vector<RuleCase> item_cases() {
  return {
      showing("items that are read twice, or never", {"any 3 2"},
              [](const Values& in) {
                const Value list = rows_of(in[0]);
                return Values{item(list, 2) * item(list, 0), item(list, 2)};
              }),
      showing("an item that is overwritten", {"any 2 2", "any 2"},
              [](const Values& in) {
                const Value list = rows_of(in[0]);
                return Values{stacked(with_item(list, 1, in[1])), item(list, 1)};
              }),
      showing("an item that is overwritten by one of another shape", {"any 2 2", "any 3"},
              [](const Values& in) {
                const Value list = rows_of(in[0]);
                const Value changed = with_item(list, 1, in[1]);
                return Values{item(changed, 0), item(changed, 1), item(list, 1)};
              }),
      showing("a list that grows, and one that shrinks", {"any 2 2", "any 2"},
              [](const Values& in) {
                const Value list = rows_of(in[0]);
                return Values{stacked(with_item(list, 3, in[1], true)),
                              stacked(apply_op("TensorListResize", {list, number(list, 1)}))};
              }),
      showing("pushes of different shapes, of which one is popped unused",
              {"any 2", "any", "any 3"},
              [](const Values& in) {
                const Value list = pushed(pushed(pushed(reserved(in[0], 0), in[0]), in[1]), in[2]);
                const Values last = popped(list);
                return Values{square(last[1]), popped(popped(last[0])[0])[1]};
              }),
      showing("a sum of lists, and a list of zeros", {"any 2 2", "any 2"}, [](const Values& in) {
        const Value list = rows_of(in[0]);
        const Value sparse = with_item(reserved(list, 2), 0, in[1]);
        return Values{stacked(apply_op("AddN", {list, sparse, zeros_like(list)}))};
      })};
}

std::vector<RuleCase> row_cases() {
  return {
      showing(
          "rows that are gathered twice", {"any 3 2", "int32 [2, 0, 2]"},
          [](const Values& in) {
            const Value list = rows_of(in[0]);
            return Values{apply_op("TensorListGather", {list, in[1], any_shape(list)}, of_type())};
          }),
      showing("rows that are scattered twice", {"any 3 2", "int32 [2, 0, 2]"},
              [](const Values& in) {
                const Value shape = any_shape(in[0]);
                const Value length = number(shape, 4);
                return Values{
                    stacked(apply_op("TensorListScatter", {in[0], in[1], shape})),
                    item(apply_op("TensorListScatterV2", {in[0], in[1], shape, length}), 2)};
              }),
      showing("rows that are scattered over others", {"any 2", "any 3", "int32 [1, 3, 3]"},
              [](const Values& in) {
                return Values{stacked(
                    apply_op("TensorListScatterIntoExistingList", {rows_of(in[0]), in[1], in[2]}))};
              }),
      showing("rows that are split and joined", {"any 3 2", "int64 [1, 0, 2]"},
              [](const Values& in) {
                const Value shape = any_shape(in[0]);
                const Value list = apply_op("TensorListSplit", {in[0], shape, in[1]});
                return Values{apply_op("TensorListConcat", {list}, of_type()),
                              apply_op("TensorListConcatV2", {list, shape, in[1]}, of_type())};
              }),
      showing("one part of a split", {"any 3 2", "int64 [1, 2]"}, [](const Values& in) {
        return Values{item(apply_op("TensorListSplit", {in[0], any_shape(in[0]), in[1]}), 1)};
      })};
}

std::vector<RuleCase> nested_cases() {
  constexpr DType variant = DType::variant;
  return {
      showing("an optional with an unused component, and an integer", {"any 2", "any", "int32 3"},
              [](const Values& in) {
                const Value optional = wrapped(in);
                const std::vector dtypes = {DType::float64, DType::float64, DType::int32};
                return Values{unwrapped(optional, dtypes)[0] * unwrapped(optional, dtypes)[0]};
              }),
      showing("a history of lists and of optionals", {"any 2", "any 3", "any 2"},
              [](const Values& in) {
                Value history = pushed(reserved(in[0], 0, variant), rows_of(in[0]));
                history = pushed(pushed(history, rows_of(in[1])), wrapped({in[2]}));
                const Values last = popped(history, variant);
                const Value first = popped(popped(last[0], variant)[0], variant)[1];
                return Values{unwrapped(last[1])[0] * item(first, 1)};
              }),
      showing("a list of lists, by index", {"any 2", "any 3", "any 1"}, [](const Values& in) {
        const Value lists =
            with_item(with_item(reserved(in[0], 2, variant), 0, rows_of(in[0])), 1, rows_of(in[1]));
        const Value changed = with_item(lists, 1, rows_of(in[2]));
        return Values{item(item(lists, 1, variant), 2) * stacked(item(changed, 1, variant))};
      })};
}

}  // namespace

std::vector<RuleCase> container_cases() {
  std::vector<RuleCase> cases = item_cases();
  for (RuleCase& more : row_cases()) cases.push_back(std::move(more));
  for (RuleCase& more : nested_cases()) cases.push_back(std::move(more));
  return cases;
}

}  // namespace sluice::testing
