include "dialect/TensorOps.td"
