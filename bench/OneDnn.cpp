// oneDNN as a C++ program would call it: primitives are created and weights
// packed beforehand, and one call runs the recorded list.

#include <dnnl.hpp>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>

namespace nb = nanobind;

namespace opsmith {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;

struct Geometry {
  bool transposed;
  memory::dims strides, gaps, padBegin, padEnd;
};

struct Activation {
  std::string name;
  float alpha, beta;
};

struct Plain {
  using Forward = dnnl::convolution_forward::primitive_desc;
  using InputGrad = dnnl::convolution_backward_data::primitive_desc;
  using FilterGrad = dnnl::convolution_backward_weights::primitive_desc;
  static constexpr algorithm method = algorithm::convolution_auto;
};

struct Transposed {
  using Forward = dnnl::deconvolution_forward::primitive_desc;
  using InputGrad = dnnl::deconvolution_backward_data::primitive_desc;
  using FilterGrad = dnnl::deconvolution_backward_weights::primitive_desc;
  static constexpr algorithm method = algorithm::deconvolution_direct;
};

template <typename Function>
auto withDirection(const Geometry &geometry, Function function) {
  return geometry.transposed ? function(Transposed()) : function(Plain());
}

memory::desc anyLayout(const memory &tensor) {
  memory::desc desc = tensor.get_desc();
  return {desc.get_dims(), desc.get_data_type(), memory::format_tag::any};
}

dnnl::primitive_attr fuse(const Activation &activation) {
  static const std::map<std::string, algorithm> algorithms = {
      {"relu", algorithm::eltwise_relu},
      {"leaky_relu", algorithm::eltwise_relu},
      {"sigmoid", algorithm::eltwise_logistic},
      {"tanh", algorithm::eltwise_tanh},
      {"gelu", algorithm::eltwise_gelu_erf},
      {"clip", algorithm::eltwise_clip}};
  dnnl::post_ops operations;
  if (activation.name != "identity")
    operations.append_eltwise(algorithms.at(activation.name), activation.alpha,
                              activation.beta);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(operations);
  return attributes;
}

class Program {
public:
  explicit Program(bool choosesLayouts) : choosesLayouts(choosesLayouts) {}

  memory view(uintptr_t address, const std::string &dtype,
              const memory::dims &shape, const memory::dims &strides) {
    static const std::map<std::string, memory::data_type> types = {
        {"float64", memory::data_type::f64},
        {"float32", memory::data_type::f32},
        {"float16", memory::data_type::f16},
        {"bfloat16", memory::data_type::bf16},
        {"uint8", memory::data_type::u8}};
    return {{shape, types.at(dtype), strides},
            engine,
            reinterpret_cast<void *>(address)};
  }

  memory channels(const memory &x, int64_t begin, int64_t end) {
    memory::dims shape = x.get_desc().get_dims(), offsets(shape.size());
    shape[1] = end - begin;
    offsets[1] = begin;
    return {x.get_desc().submemory_desc(shape, offsets), engine,
            x.get_data_handle()};
  }

  void copy(const memory &from, const memory &to) {
    if (from != to)
      steps.push_back({dnnl::reorder(from, to),
                       {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }

  /// Returns the result, which is `y` only if its layout suits.
  memory convolve(const memory &x, memory weights,
                  const std::optional<memory> &bias, const memory &y,
                  const Geometry &geometry, const Activation &activation) {
    dnnl::primitive_desc primitive = withDirection(
        geometry, [&]<typename Direction>(Direction) -> dnnl::primitive_desc {
          return forward<Direction>(dnnl::prop_kind::forward_inference, x,
                                    weights, bias, y, geometry,
                                    fuse(activation));
        });
    memory packed(primitive.weights_desc(0), engine);
    dnnl::reorder(weights, packed).execute(stream, weights, packed);
    Arguments inputs = {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}};
    if (bias)
      inputs[DNNL_ARG_BIAS] = *bias;
    return add(primitive, inputs, {{DNNL_ARG_DST, y}}).at(DNNL_ARG_DST);
  }

  void inputGradient(const memory &dy, const memory &weights, const memory &dx,
                     const Geometry &geometry) {
    dnnl::primitive_desc primitive = withDirection(
        geometry, [&]<typename Direction>(Direction) -> dnnl::primitive_desc {
          return typename Direction::InputGrad(
              engine, Direction::method, layoutOf(dx), anyLayout(weights),
              layoutOf(dy), geometry.strides, geometry.gaps, geometry.padBegin,
              geometry.padEnd,
              forward<Direction>(dnnl::prop_kind::forward_training, dx, weights,
                                 std::nullopt, dy, geometry));
        });
    addWriting(primitive,
               {{DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_WEIGHTS, weights}},
               {{DNNL_ARG_DIFF_SRC, dx}});
  }

  void filterGradient(const memory &dy, const memory &x, const memory &dw,
                      const std::optional<memory> &db,
                      const Geometry &geometry) {
    dnnl::primitive_desc primitive = withDirection(
        geometry, [&]<typename Direction>(Direction) -> dnnl::primitive_desc {
          return typename Direction::FilterGrad(
              engine, Direction::method, layoutOf(x), anyLayout(dw),
              db ? db->get_desc() : memory::desc(), layoutOf(dy),
              geometry.strides, geometry.gaps, geometry.padBegin,
              geometry.padEnd,
              forward<Direction>(dnnl::prop_kind::forward_training, x, dw, db,
                                 dy, geometry));
        });
    Arguments outputs = {{DNNL_ARG_DIFF_WEIGHTS, dw}};
    if (db)
      outputs[DNNL_ARG_DIFF_BIAS] = *db;
    addWriting(primitive, {{DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_SRC, x}},
               outputs);
  }

  /// Pools in the layout that an earlier step has already put `x` in.
  memory pool(const memory &x, const std::string &kind) {
    static const std::map<std::string, algorithm> algorithms = {
        {"max", algorithm::pooling_max},
        {"exclusive", algorithm::pooling_avg_exclude_padding},
        {"inclusive", algorithm::pooling_avg_include_padding}};
    auto found = reordered.find(x.get());
    memory::desc layout =
        (found == reordered.end() ? x : found->second).get_desc();
    memory y(layout, engine);
    addWriting(dnnl::pooling_forward::primitive_desc(
                   engine, dnnl::prop_kind::forward_inference,
                   algorithms.at(kind), layout, layout, /*strides=*/{1, 1},
                   /*kernel=*/{3, 3}, /*dilation=*/{0, 0}, {1, 1}, {1, 1}),
               {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, y}});
    return y;
  }

  void run() {
    for (const Step &step : steps)
      step.primitive.execute(stream, step.arguments);
    stream.wait();
  }

  std::vector<std::string> implementations;

private:
  struct Step {
    dnnl::primitive primitive;
    Arguments arguments;
  };

  memory::desc layoutOf(const memory &tensor) const {
    return choosesLayouts ? anyLayout(tensor) : tensor.get_desc();
  }

  template <typename Direction>
  Direction::Forward
  forward(dnnl::prop_kind purpose, const memory &x, const memory &weights,
          const std::optional<memory> &bias, const memory &y,
          const Geometry &geometry,
          const dnnl::primitive_attr &attributes = {}) const {
    return {engine,
            purpose,
            Direction::method,
            layoutOf(x),
            anyLayout(weights),
            bias ? bias->get_desc() : memory::desc(),
            layoutOf(y),
            geometry.strides,
            geometry.gaps,
            geometry.padBegin,
            geometry.padEnd,
            attributes};
  }

  /// Reorders a tensor at most once for each layout.
  memory inLayout(const memory &tensor, const memory::desc &layout) {
    if (tensor.get_desc() == layout)
      return tensor;
    for (auto [known, end] = reordered.equal_range(tensor.get()); known != end;
         ++known)
      if (known->second.get_desc() == layout)
        return known->second;
    memory result(layout, engine);
    copy(tensor, result);
    reordered.emplace(tensor.get(), result);
    return result;
  }

  /// Appends a primitive with the reorders that its inputs need, and returns
  /// its arguments. An output in another layout is replaced by a temporary.
  Arguments add(const dnnl::primitive_desc &primitive, const Arguments &inputs,
                const Arguments &outputs) {
    auto layout = [&](int argument) {
      return primitive.query_md(dnnl::query::exec_arg_md, argument);
    };
    Arguments arguments;
    for (const auto &[argument, tensor] : inputs)
      arguments[argument] = inLayout(tensor, layout(argument));
    for (const auto &[argument, tensor] : outputs)
      arguments[argument] = tensor.get_desc() == layout(argument)
                                ? tensor
                                : memory(layout(argument), engine);
    steps.push_back({dnnl::primitive(primitive), arguments});
    implementations.emplace_back(primitive.impl_info_str());
    return arguments;
  }

  void addWriting(const dnnl::primitive_desc &primitive,
                  const Arguments &inputs, const Arguments &outputs) {
    Arguments arguments = add(primitive, inputs, outputs);
    for (const auto &[argument, tensor] : outputs)
      copy(arguments.at(argument), tensor);
  }

  bool choosesLayouts;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::vector<Step> steps;
  std::multimap<dnnl_memory_t, memory> reordered;
};

} // namespace
} // namespace opsmith

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's signature.
NB_MODULE(onednn_driver, module) {
  using namespace opsmith;
  using Dims = memory::dims;
  nb::exception<dnnl::error> unsupported(module, "Unsupported");
  nb::class_<memory>(module, "Memory").def_prop_ro("shape", [](memory &tensor) {
    return tensor.get_desc().get_dims();
  });
  nb::class_<Geometry>(module, "Geometry")
      .def(nb::init<bool, Dims, Dims, Dims, Dims>());
  nb::class_<Activation>(module, "Activation")
      .def(nb::init<std::string, float, float>());
  nb::class_<Program>(module, "Program")
      .def(nb::init<bool>())
      .def("view", &Program::view)
      .def("channels", &Program::channels)
      .def("copy", &Program::copy)
      .def("convolve", &Program::convolve)
      .def("input_gradient", &Program::inputGradient)
      .def("filter_gradient", &Program::filterGradient)
      .def("pool", &Program::pool)
      .def("run", &Program::run)
      .def_ro("implementations", &Program::implementations);
}
