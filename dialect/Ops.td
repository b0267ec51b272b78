include "dialect/TensorOps.td"
include "dialect/FormOps.td"
include "dialect/KernelOps.td"
