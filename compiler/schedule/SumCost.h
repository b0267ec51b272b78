#pragma once

#include "compiler/schedule/RegisterTiles.h"

namespace opsmith::schedule {

enum class Placement : uint8_t { InPlace, Staged, Packed };
/// For each of the problem's operands.
using Placements = std::array<Placement, 3>;

/// A whole schedule for a reduce, and its price.
struct Plan {
  RegisterTile tile;
  Placements placements{};
  AxisList order;
  Sizes block;
  /// Into how many tasks the sum is cut, and along which axis.
  int64_t parts = 1;
  int partAxis = 0;

  double cycles = INFINITY, taskCycles = 0;
};

/// Prices the schedules that share one register tile.
class SumCost {
public:
  SumCost(const Problem &problem, const RegisterTile &tile);

  /// A quick guess at the best that blocks could make of the tile.
  double estimate() const;
  /// Fills in the plan's parts and cycles. They are infinite if it needs more
  /// than `workspaceBytes`.
  void price(Plan &plan, double workspaceBytes) const;
  /// Where the operands might best be kept.
  llvm::SmallVector<Placements, 4> promisingPlacements() const;
  /// Whether tiles away from the edges should get a body without masks.
  bool splitsBorders(const Plan &plan) const;

  bool prefetches(const Plan &plan) const;

private:
  /// What one step of the tile spends on an operand, or one tile on the output.
  struct Traffic {
    double accesses = 0, shuffles = 0;
    /// From the second-level cache, if it is not in the first.
    double lines = 0;
  };

  Traffic copyTraffic(const Operand &operand) const;
  Traffic placeTraffic(const Operand &operand) const;
  double borderShare(const Operand &operand) const;
  double stepCycles(const Traffic &lhs, const Traffic &rhs) const;
  double endCycles(const Traffic &out) const;
  double copyCycles(const Operand &operand, const Sizes &box) const;
  double packCycles() const;
  double fetchCycles(const Operand &operand, const Sizes &box,
                     double perLine) const;
  llvm::SmallVector<Placement, 3> placementsOf(size_t operand) const;
  void
  forEachEstimate(llvm::function_ref<void(Placements, double)> visit) const;
  bool canPlace(size_t operand, Placement placement) const;
  const Traffic &traffic(size_t operand, Placement placement) const {
    return traffics[operand][placement != Placement::InPlace];
  }

  const Problem &problem;
  const RegisterTile &tile;
  /// The register tiles of the output, and the loop steps of each.
  double tiles = 1, steps = 1;
  /// Multiply-adds in one step.
  double terms;
  /// The summed axis of the innermost loop, or -1.
  int innermost = -1;
  bool spreadsLanes;
  std::array<std::array<Traffic, 2>, 3> traffics;
};

/// The summed axis with the most steps outside the tile, or -1.
int longestSum(const Problem &problem, const RegisterTile &tile);

} // namespace opsmith::schedule
