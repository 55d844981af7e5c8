#pragma once

/// Pieces of text GraphDefs, for graphs that the builder cannot or would not make.

#include <string>
#include <vector>

namespace sluice::testing::text {

inline std::string attr(const std::string& key, const std::string& value) {
  return " attr { key: '" + key + "' value { " + value + " } }";
}

/// `type` is as in "FLOAT" for DT_FLOAT.
inline std::string type_attr(const std::string& key, const std::string& type) {
  return attr(key, "type: DT_" + type);
}

inline std::string node(const std::string& name, const std::string& op,
                        const std::vector<std::string>& inputs = {},
                        const std::string& attrs = "") {
  std::string text = "node { name: '" + name + "' op: '" + op + "'";
  for (const std::string& input : inputs) text += " input: '" + input + "'";
  return text + attrs + " }\n";
}

inline std::string dims(const std::vector<long>& sizes) {
  std::string text = "{";
  for (const long size : sizes) text += " dim { size: " + std::to_string(size) + " }";
  return text + " }";
}

inline std::string input(const std::string& name, const std::string& type = "FLOAT",
                         const std::vector<long>& sizes = {}) {
  return node(name, "Placeholder", {},
              type_attr("dtype", type) + attr("shape", "shape " + dims(sizes)));
}

/// `values` is as in "float_val: 1".
inline std::string constant(const std::string& name, const std::string& type,
                            const std::string& values, const std::vector<long>& sizes = {}) {
  const std::string fields = "dtype: DT_" + type + " tensor_shape " + dims(sizes) + " " + values;
  return node(name, "Const", {},
              type_attr("dtype", type) + attr("value", "tensor { " + fields + " }"));
}

/// Turns a node into one of a function.
inline std::string inner(const std::string& node) { return "node_def" + node.substr(4); }

/// A function from the float `x` to the float `y`, which is `result`.
inline std::string function(const std::string& name, const std::string& body,
                            const std::string& result, const std::string& more_signature = "") {
  return "function { signature { name: '" + name + "' input_arg { name: 'x' type: DT_FLOAT } " +
         "output_arg { name: 'y' type: DT_FLOAT } " + more_signature + " }\n" + body +
         "ret { key: 'y' value: '" + result + "' } }\n";
}

inline std::string library(const std::string& functions) {
  return "library { " + functions + "}\n";
}

inline std::string versions() { return "versions { producer: 2000 }\n"; }

/// A v1 loop that adds the int32 `step` to 0 until it reaches `limit`, giving `count`. The nodes
/// are in no useful order.
inline std::string counting_loop() {
  const std::string frame = attr("frame_name", "s: 'counting'");
  const std::string fixed = frame + attr("is_constant", "b: true");
  return node("count", "Exit", {"switch"}) + node("next", "NextIteration", {"add"}) +
         node("merge", "Merge", {"next", "enter"}) + node("add", "AddV2", {"switch:1", "step_in"}) +
         node("switch", "Switch", {"merge", "go_on"}) + node("go_on", "LoopCond", {"less"}) +
         node("less", "Less", {"merge", "limit_in"}) + node("enter", "Enter", {"zero"}, frame) +
         node("step_in", "Enter", {"step"}, fixed) + node("limit_in", "Enter", {"limit"}, fixed) +
         constant("zero", "INT32", "") + input("step", "INT32") + input("limit", "INT32") +
         versions();
}

}  // namespace sluice::testing::text
