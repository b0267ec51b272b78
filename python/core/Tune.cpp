#include "python/core/Tune.h"

namespace opsmith::python {

namespace {

struct Observer {
  static bool observe(void *context, const opsmith_tune_progress *progress) {
    auto &self = *static_cast<Observer *>(context);
    nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      nb::dict fields;
      fields["seconds"] = progress->seconds;
      fields["timed"] = progress->timed;
      fields["untuned_seconds"] = progress->untuned_seconds;
      fields["tuned_seconds"] = progress->tuned_seconds;
      if (!self.callback.is_none())
        self.callback(fields);
    } catch (...) {
      self.error = std::current_exception();
    }
    return !self.error;
  }

  nb::handle callback;
  std::exception_ptr error;
};

} // namespace

std::string tune(const OpSpec &spec, const std::string &target, double seconds,
                 const Shapes &shapes, nb::handle progress) {
  Observer observer{progress};
  std::string report = withoutGil([&] {
    OpSpec example = spec;
    for (auto [name, shape] : shapes) {
      DLTensor tensor{.device = {kDLCPU, 0},
                      .ndim = static_cast<int>(shape.size()),
                      .shape = shape.data()};
      example = example.withShapes({{name, &tensor}});
    }
    opsmith_tune_options options{seconds, example.get(), Observer::observe,
                                 &observer};
    return textOf(opsmith_tune, spec.get(), target.c_str(), &options);
  });
  if (observer.error)
    std::rethrow_exception(observer.error);
  return report;
}

} // namespace opsmith::python
