include "codegen/form/KernelPass.td"

def LowerToForms : KernelPass<"ops-lower-to-forms"> {
  let summary = "Turns tensor ops into `ops.reduce` and `ops.move` on buffers";
  let description = [{
    `permute`, `slice` and `concat` become views of what is read or written.
    `bias` becomes the start of the sum before it, and `activate` its epilogue.
    A transposed convolution of stride 2 becomes a sum over phases `r` and taps
    `j`, so no zero is inserted:

        out[2 * q + r - pad] += in[q - j] * filter[r + 2 * j]
  }];
}
