#pragma once

#include "tools/opsmith/Trial.h"

namespace opsmith::command {

struct RooflinePoint {
  std::string name;
  Speed speed;
};

/// Returns an SVG picture of each point under the machine's limits. Ops that
/// only move data have no FLOPs, so they get a panel of their own.
std::string drawRoofline(const std::vector<RooflinePoint> &points,
                         const std::string &machine);

} // namespace opsmith::command
