// Stands in for OpenMP, whose barriers ThreadSanitizer cannot see. The runtime
// finds these in the process, as it would a host's own pool.
#include <thread>
#include <vector>

static constexpr int teamSize = 3;
static thread_local int numberInTeam = -1;

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void GOMP_parallel(void (*work)(void *), void *context, unsigned /*threads*/,
                   unsigned /*flags*/) {
  auto serve = [=](int number) {
    numberInTeam = number;
    work(context);
    numberInTeam = -1;
  };
  std::vector<std::jthread> team;
  for (int number = 1; number < teamSize; ++number)
    team.emplace_back(serve, number);
  serve(0);
}

int omp_get_max_threads() { return teamSize; }
int omp_get_thread_num() { return numberInTeam < 0 ? 0 : numberInTeam; }
int omp_in_parallel() { return numberInTeam >= 0; }

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
