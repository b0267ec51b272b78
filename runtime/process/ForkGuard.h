#pragma once

namespace opsmith {

/// While one exists, a fork on another thread waits. A child has only the
/// forking thread, so a lock or a compile that another had begun would never
/// end there. Guards nest, and do not wait for each other.
class ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard &) = delete;
  ForkGuard &operator=(const ForkGuard &) = delete;
  ~ForkGuard();
};

} // namespace opsmith
