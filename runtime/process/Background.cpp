#include "runtime/process/Background.h"

#include "runtime/process/ForkGuard.h"

#include <csignal>
#include <future>
#include <list>
#include <pthread.h>

namespace opsmith {

/// It is held only under a ForkGuard, so a child finds it free.
static std::mutex mutex;
static std::list<std::function<void()>> jobs;
static bool hasThread = false;
static thread_local bool isThatThread = false;

[[gnu::constructor]] static void forgetThreadInChild() {
  pthread_atfork(nullptr, nullptr, [] { hasThread = false; });
}

static bool runNextJob() {
  ForkGuard guard;
  std::unique_lock lock(mutex);
  if (jobs.empty())
    return hasThread = false;
  std::function<void()> job = std::move(jobs.front());
  jobs.pop_front();
  lock.unlock();
  job();
  return true;
}

static void serve() {
  // Signals are the host's, and must interrupt its own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  pthread_setname_np(pthread_self(), "opsmith-compile");
  isThatThread = true;
  while (runNextJob())
    ;
}

void runInBackground(std::function<void()> job) {
  ForkGuard guard;
  std::scoped_lock lock(mutex);
  // Nobody joins it, so that an exit need not wait for a compile.
  if (!hasThread)
    std::thread(serve).detach();
  hasThread = true;
  jobs.push_back(std::move(job));
}

void waitForBackground(const std::function<bool()> &goesOn) {
  auto reached = std::make_shared<std::promise<void>>();
  std::future<void> done = reached->get_future();
  runInBackground([reached] { reached->set_value(); });
  constexpr std::chrono::milliseconds interval(20);
  while (done.wait_for(interval) != std::future_status::ready && goesOn())
    ;
}

bool isBackgroundThread() { return isThatThread; }

} // namespace opsmith
