// RUN: %opt %s --verify-diagnostics

// expected-error @below {{width is 12, but must be a power of two up to 64}}
module attributes {test.schedule = #ops.schedule<width = 12>} {}

// -----

// expected-error @below {{width is 128, but must be a power of two up to 64}}
module attributes {test.schedule = #ops.schedule<width = 128>} {}

// -----

// expected-error @below {{nanoseconds must not be negative}}
module attributes {test.schedule = #ops.schedule<width = 4, nanoseconds = -1>} {}

// -----

// expected-error @below {{axis "w" has the size 0}}
module attributes {test.schedule = #ops.schedule<width = 4, task = {w = 0}>} {}

// -----

// expected-error @below {{needs an integer from 1 to 2^31 - 1}}
module attributes {test.schedule = #ops.schedule<width = 4, block = {w = 2147483648}>} {}

// -----

// expected-error @below {{needs an integer from 1 to 2^31 - 1}}
module attributes {test.schedule = #ops.schedule<width = 4, registers = {w = 2.5}>} {}

// -----

// expected-error @below {{must hold distinct names}}
module attributes {test.schedule = #ops.schedule<width = 4, order = ["w", "w"]>} {}

// -----

// expected-error @below {{must hold distinct names}}
module attributes {test.schedule = #ops.schedule<width = 4, lanes = [1]>} {}

// -----

// expected-error @below {{staged names "filter", but the operands are lhs, rhs and out}}
module attributes {test.schedule = #ops.schedule<width = 4, staged = ["filter"]>} {}
