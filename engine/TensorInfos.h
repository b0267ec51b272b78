#pragma once

#include "opsmith/opsmith.h"
#include "spec/Signature.h"

namespace opsmith {

/// A signature's inputs or outputs as the C API describes them.
class TensorInfos {
public:
  /// Points into `arguments` and `spec`.
  TensorInfos(const std::vector<Argument> &arguments, const Spec &spec);
  TensorInfos(const TensorInfos &) = delete;
  TensorInfos &operator=(const TensorInfos &) = delete;

  size_t size() const { return entries.size(); }
  const opsmith_tensor_info *find(size_t position) const {
    return position < size() ? &entries[position].info : nullptr;
  }

private:
  struct Entry {
    std::string name;
    Integers shape;
    opsmith_tensor_info info;
  };
  std::vector<Entry> entries;
};

} // namespace opsmith
