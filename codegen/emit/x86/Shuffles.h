#pragma once

#include "codegen/emit/x86/Builder.h"

namespace opsmith::codegen::x86 {

/// Says where one byte, or a larger unit, of a shuffle's result comes from: a
/// register, and a position in it. With no source, any value will do.
struct Pick {
  Reg source = none;
  int position = 0;

  bool isAny() const { return source == none; }
  bool operator==(const Pick &) const = default;
};
using Picks = llvm::SmallVector<Pick, 64>;

/// Spells out picks of `unit` bytes each as picks of single bytes.
Picks toBytes(llvm::ArrayRef<Pick> units, int unit);

/// Makes a register of any bytes of any others, with few instructions.
Reg shuffleBytes(Builder &builder, Picks bytes);

} // namespace opsmith::codegen::x86
