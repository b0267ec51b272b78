#pragma once

#include "compiler/schedule/cpu/Machine.h"
#include "compiler/schedule/cpu/RegisterTiles.h"

namespace opsmith::schedule {

enum class Placement : uint8_t { InPlace, Staged, Packed };
/// For each of the nest's operands.
using Placements = std::array<Placement, 3>;

/// Counts the work of a reduce's register tiles, whatever its blocks are.
class TileCost {
public:
  TileCost(const LoopNest &nest, const RegisterTile &tile);

  /// A quick guess at the best that blocks could make of the tile.
  double estimate() const;
  /// Where the operands might best be kept.
  llvm::SmallVector<Placements, 4> promisingPlacements() const;
  /// Whether tiles away from the edges should get a body without masks.
  bool splitsBorders(const Placements &placements) const;

  /// Counts the innermost loops. `misses` is the share of each input's lines
  /// that are not in the first-level cache.
  void countIterations(Work &work, const Placements &placements,
                       std::array<double, 2> misses) const;
  /// Counts each tile's writing of its sums, `times` over.
  void countEnds(Work &work, Placement out, double times) const;
  /// Counts `times` moves of a box between an operand and its copy.
  void countCopies(Work &work, const Operand &operand, const Sizes &box,
                   double times) const;
  /// Counts the packing of a filter that is not bound.
  void countPacking(Work &work) const;

  const LoopNest &nest;
  const RegisterTile &tile;
  /// The register tiles of the output, and the iterations of each.
  double tiles = 1, iterations = 1;
  /// Multiply-adds in one iteration.
  double terms;
  /// The summed axis of the innermost loop, or -1.
  int innermost;
  /// Whether the lanes lie along a sum, and so must be added up afterwards.
  bool spreadsLanes;

private:
  /// What one iteration spends on an input, or one tile on the output.
  struct Traffic {
    double accesses = 0, lines = 0, shuffles = 0, masked = 0;
    double farRows = 0, farIterations = 0, aliased = 0;
    bool isScattered = false;
  };

  Traffic copyTraffic(const Operand &operand) const;
  Traffic placeTraffic(const Operand &operand) const;
  void addShuffles(const Operand &operand, Traffic &traffic) const;
  double borderShare(const Operand &operand) const;
  bool canPlace(size_t operand, Placement placement) const;
  void
  forEachEstimate(llvm::function_ref<void(Placements, double)> visit) const;
  const Traffic &traffic(size_t operand, Placement placement) const {
    return traffics[operand][placement != Placement::InPlace];
  }

  std::array<std::array<Traffic, 2>, 3> traffics;
};

/// The summed axis that best serves as the innermost loop, or -1.
int longestSum(const LoopNest &nest, const RegisterTile &tile);

/// Counts the `iterations` of a loop of `terms` multiply-adds on `sums` sums.
void countLoop(Work &work, const LoopNest &nest, double iterations,
               double terms, double sums, double loads, double lines);

} // namespace opsmith::schedule
