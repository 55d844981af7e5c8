#include "core/objects/variable.h"

#include "core/support/errors.h"

namespace sluice {

Tensor VariableCell::read(DType wanted) const {
  Tensor value = peek();
  expect_initialised(value, wanted);
  return value;
}

void VariableCell::expect_initialised(const Tensor& value, DType wanted) const {
  if (!value.has_value()) {
    throw error("the variable '{}' has not been initialised", name_)
        .with_fix("restore it from a checkpoint, run its initialiser first, or give it a value");
  }
  if (value.dtype() != wanted) {
    throw error("the variable '{}' holds {}, not {}", name_, sluice::describe(value), wanted);
  }
}

VariableTable& VariableTable::of(const State& state) {
  if (!state.table_) throw Error("this State has been moved from");
  return *state.table_;
}

Tensor VariableTable::handle(std::string_view name) { return handle_in(handles_, name); }
Tensor VariableTable::table_handle(std::string_view name) {
  return handle_in(table_handles_, name);
}

Tensor VariableTable::handle_in(ByName& handles, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  auto found = handles.find(name);
  if (found == handles.end()) {
    found = handles.emplace(name, make_object<VariableCell>(std::string(name))).first;
  }
  return found->second;
}

Tensor VariableTable::peek(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = handles_.find(name);
  return found == handles_.end() ? Tensor() : object_of<VariableCell>(found->second).peek();
}

std::map<std::string, Tensor> VariableTable::snapshot() const { return values_in(handles_); }
std::map<std::string, Tensor> VariableTable::tables() const { return values_in(table_handles_); }

std::map<std::string, Tensor> VariableTable::values_in(const ByName& handles) const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Tensor> values;
  for (const auto& [name, handle] : handles) {
    Tensor value = object_of<VariableCell>(handle).peek();
    if (value.has_value()) values.emplace(name, std::move(value));
  }
  return values;
}

void VariableTable::assign(std::string_view name, const Tensor& value) {
  object_of<VariableCell>(handle(name)).update([&](Tensor& held) { held = value.owned(); });
}

void VariableTable::assign_table(std::string_view name, const Tensor& table) {
  object_of<VariableCell>(table_handle(name)).update([&](Tensor& held) { held = table; });
}

Tensor VariableTable::asset(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  return find_or(assets_, name, Tensor());
}

void VariableTable::set_assets(ByName assets) {
  const std::scoped_lock lock(mutex_);
  assets_ = std::move(assets);
}

void VariableTable::note_values(std::vector<NotedValue>& values) const {
  const std::scoped_lock lock(mutex_);
  for (const ByName* handles : {&handles_, &table_handles_}) {
    for (const auto& [name, handle] : *handles) {
      const auto& cell = object_of<VariableCell>(handle);
      values.push_back({&cell, cell.peek()});
    }
  }
}

/// Handles are never removed, so those that were noted come in the same order.
void VariableTable::roll_back(std::span<const NotedValue> values) {
  const std::scoped_lock lock(mutex_);
  auto next = values.begin();
  for (const ByName* handles : {&handles_, &table_handles_}) {
    for (const auto& [name, handle] : *handles) {
      auto& cell = object_of<VariableCell>(handle);
      const bool was_noted = next != values.end() && next->cell == &cell;
      cell.update([&](Tensor& held) { held = was_noted ? next++->value : Tensor(); });
    }
  }
}

bool VariableTable::is_empty() const {
  if (!snapshot().empty()) return false;
  const std::scoped_lock lock(mutex_);
  return table_handles_.empty() && assets_.empty();
}

std::vector<std::string> VariableTable::take_unchecked_names() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& entry : std::exchange(unchecked_, {})) {
    if (!entry->is_taken.exchange(true)) names.push_back(entry->name);
  }
  has_unchecked_ = false;
  return names;
}

void VariableTable::note_if_new(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (handles_.contains(name)) return;
  unchecked_.emplace_back(std::make_shared<UncheckedName>())->name = name;
  has_unchecked_ = true;
}

void VariableTable::share_unchecked_names(const VariableTable& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  for (const auto& entry : other.unchecked_) {
    if (!entry->is_taken) unchecked_.push_back(entry);
  }
  has_unchecked_ = !unchecked_.empty();
}

State::State() : table_(std::make_unique<VariableTable>()) {}
State::State(const State& other) : State() {
  const VariableTable& original = VariableTable::of(other);
  for (const auto& [name, value] : original.snapshot()) table_->assign(name, value);
  for (const auto& [name, table] : original.tables()) table_->assign_table(name, table);
  table_->share_unchecked_names(original);
  const std::scoped_lock lock(original.mutex_);
  table_->assets_ = original.assets_;
}
State::State(State&& other) noexcept = default;
State& State::operator=(const State& other) { return *this = State(other); }
State& State::operator=(State&& other) noexcept = default;
State::~State() = default;

bool State::contains(std::string_view name) const {
  return VariableTable::of(*this).peek(name).has_value();
}

Tensor State::get(std::string_view name) const {
  Tensor value = VariableTable::of(*this).peek(name);
  if (value.has_value()) return value;
  NearestName nearest(name);
  for (const std::string& other : names()) nearest.consider(other);
  throw error("no variable named '{}' has a value", name)
      .with_fix(nearest.suggestion("run its initialiser first"));
}

void State::set(std::string_view name, const Tensor& value) {
  VariableTable& table = VariableTable::of(*this);
  table.note_if_new(name);
  table.assign(name, value);
}

std::vector<std::string> State::names() const {
  return map_to_vector(VariableTable::of(*this).snapshot(),
                       [](auto& entry) { return entry.first; });
}

}  // namespace sluice
