/// Turns a sluice::Error into an exception of the module sluice.errors.

#include "support/errors.h"

#include "support/released_gil.h"

namespace sluice::python {
namespace {

const char* class_for(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::out_of_memory:
      return "OutOfMemory";
    case Error::Kind::timed_out:
      return "TimedOut";
    case Error::Kind::stopped:
      return "Interrupted";
    case Error::Kind::invalid:
      break;
  }
  return "Error";
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const Error& failure) {
  // After Ctrl-C, Python's own handler is still to run, and it decides what is raised.
  if (failure.kind() == Error::Kind::stopped && PyErr_CheckSignals() != 0) return;
  try {
    const nb::object exception = to_exception(failure);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  } catch (nb::python_error& other) {
    other.restore();
  }
}

}  // namespace

nb::object to_exception(const Error& failure) {
  nb::list tag;
  for (const auto& [frame, iteration] : failure.tag())
    tag.append(nb::make_tuple(to_text(frame), iteration));
  const nb::object kind = nb::module_::import_("sluice.errors").attr(class_for(failure.kind()));
  return call_back<nb::object>(nb::borrow<nb::callable>(kind), to_text(failure.what()),
                               to_text(failure.problem()), to_text(failure.fix()),
                               to_text(failure.node()), to_text(failure.op()), tag);
}

nb::str to_text(std::string_view bytes) {
  PyObject* text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

void translate_errors() { nb::register_exception_translator(raise_in_python); }

}  // namespace sluice::python
