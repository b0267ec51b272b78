// Values for `options.schedule`, made from a spec's own forms.
#pragma once

#include "test/numerics/Dice.h"

namespace opsmith::test {

/// The cost model's first choice.
std::string usualSchedule(const Spec &spec, const std::string &target);

/// The cost model's choices for the sums on a CPU, from the most promising.
std::vector<std::string> listCandidates(const Spec &spec,
                                        const std::string &target);

/// What the tuner would try next to the cost model's first choice.
std::vector<std::string> listNeighbours(const Spec &spec,
                                        const std::string &target);

/// Each step gets the cost model's schedule or a bare one, with a few fields
/// changed at random. Many are not valid.
std::string randomSchedule(const Spec &spec, const std::string &target,
                           Dice &dice);

struct Transform {
  int64_t positions, taps;
};

/// Gives every step that has windows `transforms`, one for each spatial axis
/// from the last, and random valid tiles.
std::string forceToomCook(const Spec &spec, const std::string &target,
                          std::span<const Transform> transforms, Dice &dice);

} // namespace opsmith::test
