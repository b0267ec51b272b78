#ifndef OPSMITH_ENUMS_TD
#define OPSMITH_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class Ops_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::opsmith::ops";
}

def Ops_Activation : Ops_Enum<"Activation", "an elementwise function", [
  I32EnumAttrCase<"Relu", 0, "relu">,
  I32EnumAttrCase<"LeakyRelu", 1, "leaky_relu">,
  I32EnumAttrCase<"Clip", 2, "clip">,
  I32EnumAttrCase<"Abs", 3, "abs">,
  I32EnumAttrCase<"Sqrt", 4, "sqrt">,
  I32EnumAttrCase<"Sigmoid", 5, "sigmoid">,
  I32EnumAttrCase<"HardSigmoid", 6, "hard_sigmoid">,
  I32EnumAttrCase<"Swish", 7, "swish">,
  I32EnumAttrCase<"HardSwish", 8, "hard_swish">,
  I32EnumAttrCase<"Tanh", 9, "tanh">,
  I32EnumAttrCase<"Mish", 10, "mish">,
  I32EnumAttrCase<"GeluErf", 11, "gelu_erf">,
  I32EnumAttrCase<"GeluTanh", 12, "gelu_tanh">,
  I32EnumAttrCase<"Scale", 13, "scale">]>;

def Ops_Pooling : Ops_Enum<"Pooling", "what a window is reduced to", [
  I32EnumAttrCase<"Max", 0, "max">,
  I32EnumAttrCase<"Average", 1, "average">,
  I32EnumAttrCase<"AverageInside", 2, "average_inside">]>;

def Ops_Math : Ops_Enum<"Math", "which methods a sum may use", [
  I32EnumAttrCase<"Default", 0, "default">,
  I32EnumAttrCase<"Direct", 1, "direct">,
  I32EnumAttrCase<"Tf32", 2, "tf32">]>;

def Ops_Matching : Ops_Enum<"Matching", "how an indexed move finds its elements", [
  I32EnumAttrCase<"Unchosen", 0, "unchosen">,
  I32EnumAttrCase<"Compare", 1, "compare">,
  I32EnumAttrCase<"Copy", 2, "copy">]>;

def Ops_Combiner : Ops_Enum<"Combiner", "how terms are combined", [
  I32EnumAttrCase<"Fma", 0, "fma">,
  I32EnumAttrCase<"Add", 1, "add">,
  I32EnumAttrCase<"Max", 2, "max">,
  I32EnumAttrCase<"Mean", 3, "mean">,
  I32EnumAttrCase<"Pick", 4, "pick">]>;

#endif
