#pragma once

#include "runtime/abi/GpuKernel.h"
#include "runtime/gpu/simulator/Request.h"

#include <map>

namespace opsmith::simulator {

/// Counts what one launch would ask of a GPU's memory and tensor cores.
class Counts {
public:
  /// Holds back a lane's request until those of its warp are known.
  void add(const char *site, int64_t iteration, int lane,
           const Request &request);
  /// Every lane of the warp has come as far as the others.
  void finishWarp();

  /// A few lines. Under each kind of access is its most wasteful instruction.
  std::string describe(const GpuFunction &function, int64_t blocks) const;

  int64_t matrixProducts = 0, barriers = 0;

private:
  struct LaneRequest {
    int lane;
    Request request;
  };

  /// In 32-byte sectors for global memory, and in passes for shared memory.
  struct Traffic {
    void add(const char *site, int64_t spent, int64_t least);

    int64_t requests = 0, cost = 0, waste = 0;
    std::map<std::string_view, int64_t> wasteOfSites;
  };

  void countSectors(const char *site, const std::vector<LaneRequest> &lanes);
  void countPasses(const char *site, const std::vector<LaneRequest> &lanes);

  /// By site, iteration and whether it is shared: a copy is of both kinds.
  std::map<std::tuple<const char *, int64_t, bool>, std::vector<LaneRequest>>
      pending;
  Traffic loads, stores, shared;
};

} // namespace opsmith::simulator
