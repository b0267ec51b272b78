// The builder of each family of the op table. Paddle's names end in them.
#pragma once

namespace opsmith {

class KernelBuilder;

/// Both of these serve plain and transposed convolutions.
void buildConvolution(KernelBuilder &builder);
void buildConvolutionGrad(KernelBuilder &builder);

void buildInception(KernelBuilder &builder);
void buildUnpool(KernelBuilder &builder);
void buildUnpoolGrad(KernelBuilder &builder);
void buildTranspose(KernelBuilder &builder);
void buildTransposeGrad(KernelBuilder &builder);
void buildPad(KernelBuilder &builder);
void buildPadGrad(KernelBuilder &builder);

} // namespace opsmith
