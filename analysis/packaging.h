#pragma once

/// Makes a Model that can be saved out of what a transform has left of a session's graph. This is
/// the counterpart of freezing: variables stay variables.

#include <map>
#include <string>

#include <sluice/executor.h>
#include <sluice/model.h>

namespace sluice {

using Signatures = std::map<std::string, Model::Signature>;

/// What a transform must keep for these signatures, and for the model's initialiser.
std::vector<Name> names_to_keep(const Model& model, const Signatures& signatures);

/// A signature with the `known` outputs. It has those of the known inputs that the graph can still
/// be fed, and any other placeholder that the outputs need, under its own name.
Model::Signature signature_for(const Graph& graph, const Model::Signature& known);

/// `state` has the values of the variables, and the tables that the initialiser does not fill.
Model packaged(const Model& original, Graph graph, Signatures signatures, State state);

enum class OwnInitialiser { kept, dropped };

/// A copy of a model whose variables are those of `state` that its graph has. It has the state's
/// tables too, but for those that its own initialiser is left to fill.
Model with_state(const Model& original, const State& state, OwnInitialiser own);

}  // namespace sluice
