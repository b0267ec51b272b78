#include "reference/Activation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace opsmith::reference {

static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

static double mish(double x) { return x * std::tanh(std::log1p(std::exp(x))); }

static double geluErf(double x) {
  return x * std::erfc(-x / std::numbers::sqrt2) / 2;
}

static double geluTanh(double x) {
  double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  // This equals (1 + tanh(inner)) / 2, which would cancel in the tail.
  return x * sigmoid(2 * inner);
}

/// std::clamp returns a NaN as it is.
static Activation clampTo(double low, double high) {
  return {[=](double x) { return std::clamp(x, low, high); }};
}

static std::string nameOf(const Spec &spec) {
  if (spec.op->family == OpFamily::Inception)
    return spec.attr<std::string>("activation");
  if (const auto *name = spec.findAttr<std::string>("fuse_activation"))
    return *name;
  return spec.attr<bool>("fuse_relu") ? "relu" : "identity";
}

Activation activationOf(const Spec &spec) {
  auto number = [&](std::string_view key, double absent) {
    const auto *value = spec.findAttr<double>(key);
    return value ? *value : absent;
  };
  double alpha = number("fuse_alpha", 0), beta = number("fuse_beta", 0);
  double slope = number("fuse_alpha", 0.01), ceiling = number("ceiling", 0);
  double steepness = alpha == 0 ? 1 : alpha;
  // The numbers are where the derivatives are zero.
  const std::map<std::string, Activation> activations = {
      {"identity", {}},
      {"relu", clampTo(0, INFINITY)},
      {"relu6", clampTo(0, alpha == 0 ? 6 : alpha)},
      {"relux", clampTo(0, ceiling)},
      {"band_pass", clampTo(-ceiling, ceiling)},
      {"clip", clampTo(alpha, beta)},
      {"leaky_relu", {[=](double x) { return x < 0 ? slope * x : x; }}},
      {"abs", {[](double x) { return std::abs(x); }}},
      {"sqrt", {[](double x) { return std::sqrt(x); }}},
      {"tanh", {[](double x) { return std::tanh(x); }}},
      {"sigmoid", {sigmoid}},
      {"swish",
       {[=](double x) { return x * sigmoid(steepness * x); },
        -1.27846454 / steepness}},
      {"mish", {mish, -1.19243121}},
      {"hard_swish",
       {[](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }, -1.5}},
      {"hard_sigmoid", {[=](double x) {
         double line = alpha == 0 && beta == 0 ? x / 6 + 0.5 : alpha * x + beta;
         return std::clamp(line, 0.0, 1.0);
       }}},
      {"gelu", {geluErf, -0.75179152}},
      {"gelu_erf", {geluErf, -0.75179152}},
      {"gelu_tanh", {geluTanh, -0.75246142}},
  };
  return activations.at(nameOf(spec));
}

} // namespace opsmith::reference
