#include "runtime/gpu/simulator/Counts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <sstream>

namespace opsmith::simulator {

static constexpr int64_t sectorBytes = 32, banks = 32, bankBytes = 4;
static constexpr int32_t widestAccess = 16;

void Counts::add(const char *site, int64_t iteration, int lane,
                 const Request &request) {
  // What is too wide, or not known to be aligned, takes several instructions.
  int32_t width = std::min({request.alignment, widestAccess,
                            int32_t(std::bit_floor(uint32_t(request.bytes)))});
  for (int32_t offset = 0; offset < request.bytes; offset += width)
    pending[{site, int64_t(uint64_t(iteration) * 1021 + offset),
             request.isShared()}]
        .push_back(
            {lane,
             {request.address + offset, std::min(width, request.bytes - offset),
              width, request.kind}});
}

void Counts::Traffic::add(const char *site, int64_t spent, int64_t least) {
  ++requests;
  cost += spent;
  waste += spent - least;
  if (spent > least)
    wasteOfSites[site] += spent - least;
}

void Counts::countSectors(const char *site,
                          const std::vector<LaneRequest> &lanes) {
  std::set<int64_t> sectors, addresses;
  int64_t bytes = 0;
  for (const auto &[lane, request] : lanes) {
    sectors.insert(request.address / sectorBytes);
    if (addresses.insert(request.address).second)
      bytes += request.bytes;
  }
  (lanes.front().request.kind == RequestKind::Load ? loads : stores)
      .add(site, std::ssize(sectors), (bytes + sectorBytes - 1) / sectorBytes);
}

/// A pass serves one word of each bank. Accesses of 8 and 16 bytes are served
/// for a half and a quarter of the warp at a time.
void Counts::countPasses(const char *site,
                         const std::vector<LaneRequest> &lanes) {
  int64_t laneWords =
      std::max<int64_t>(lanes.front().request.alignment / bankBytes, 1);
  std::map<int64_t, std::set<int64_t>> wordsOfParts;
  for (const auto &[lane, request] : lanes)
    for (int64_t word = 0; word < laneWords; ++word)
      wordsOfParts[lane * laneWords / banks].insert(
          request.address / bankBytes + word);
  int64_t passes = 0;
  for (const auto &[part, words] : wordsOfParts) {
    std::array<int64_t, banks> wordsOfBanks{};
    for (int64_t word : words)
      ++wordsOfBanks[word % banks];
    passes += std::ranges::max(wordsOfBanks);
  }
  shared.add(site, passes, std::ssize(wordsOfParts));
}

void Counts::finishWarp() {
  for (const auto &[key, lanes] : pending) {
    auto [site, iteration, isShared] = key;
    if (isShared)
      countPasses(site, lanes);
    else
      countSectors(site, lanes);
  }
  pending.clear();
}

std::string Counts::describe(const GpuFunction &function,
                             int64_t blocks) const {
  std::ostringstream text;
  text << function.name << ": blocks=" << blocks
       << " threads=" << function.threads
       << " shared_bytes=" << function.sharedBytes << " mma=" << matrixProducts
       << " barriers=" << barriers << '\n';
  auto print = [&](const Traffic &traffic, const char *name, const char *unit,
                   const char *waste) {
    text << "  " << name << ": requests=" << traffic.requests << ' ' << unit
         << '=' << traffic.cost << ' ' << waste << '=' << traffic.waste << '\n';
    auto worst = std::ranges::max_element(
        traffic.wasteOfSites, {}, [](const auto &site) { return site.second; });
    if (worst != traffic.wasteOfSites.end())
      text << "    " << worst->second << " from " << worst->first << '\n';
  };
  print(loads, "global loads", "sectors", "excess_sectors");
  print(stores, "global stores", "sectors", "excess_sectors");
  print(shared, "shared memory", "passes", "bank_conflicts");
  return text.str();
}

} // namespace opsmith::simulator
