#include "compiler/import/Activation.h"

namespace opsmith {

using Kind = ops::Activation;

mlir::Value Activation::apply(KernelBuilder &builder, mlir::Value input) const {
  if (!kind)
    return input;
  return ops::ActivateOp::create(builder, input, *kind, alpha, beta);
}

/// Settles the defaults of Paddle's activation `name`.
static Activation translate(std::string_view name, const double *givenAlpha,
                            double beta) {
  double alpha = givenAlpha ? *givenAlpha : 0;
  if (name == "identity")
    return {};
  if (name == "gelu")
    return {Kind::GeluErf};
  if (name == "leaky_relu")
    return {Kind::LeakyRelu, givenAlpha ? alpha : 0.01};
  if (name == "swish")
    return {Kind::Swish, alpha == 0 ? 1 : alpha};
  if (name == "hard_sigmoid" && alpha == 0 && beta == 0)
    return {Kind::HardSigmoid, 1.0 / 6, 0.5};
  if (name == "hard_sigmoid")
    return {Kind::HardSigmoid, alpha, beta};
  if (name == "relu6") {
    if (alpha < 0)
      refuse("fuse_alpha is ", alpha, ", but the ceiling of relu6 cannot be ",
             "negative");
    return {Kind::Clip, 0, alpha == 0 ? 6 : alpha};
  }
  if (name == "clip") {
    if (alpha >= beta)
      refuse("fuse_alpha is ", alpha, " and fuse_beta is ", beta,
             ", but clip needs fuse_alpha below fuse_beta");
    return {Kind::Clip, alpha, beta};
  }
  return {ops::symbolizeActivation(name)};
}

Activation fusedActivation(const Spec &spec) {
  const auto *name = spec.findAttr<std::string>("fuse_activation");
  if (spec.attr<bool>("fuse_relu")) {
    if (name && *name != "relu")
      refuse("fuse_relu is true, but fuse_activation is \"", *name,
             "\"; keep only one");
    return {Kind::Relu};
  }
  if (!name)
    return {};
  return translate(*name, spec.findAttr<double>("fuse_alpha"),
                   spec.attr<double>("fuse_beta"));
}

Activation inceptionActivation(const Spec &spec) {
  const auto &name = spec.attr<std::string>("activation");
  if (name != "relux" && name != "band_pass")
    return translate(name, nullptr, 0);
  const auto *ceiling = spec.findAttr<double>("ceiling");
  if (!ceiling)
    refuse("activation is \"", name, "\", which needs the attribute ceiling");
  if (*ceiling < 0)
    refuse("ceiling is ", *ceiling, ", but cannot be negative");
  return {Kind::Clip, name == "relux" ? 0 : -*ceiling, *ceiling};
}

} // namespace opsmith
