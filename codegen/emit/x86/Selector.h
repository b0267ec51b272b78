// Turns the low IR into instructions on virtual registers.
#pragma once

#include "codegen/emit/x86/Builder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opsmith::codegen::x86 {

/// The registers of one value: several if it is wider than the machine.
using Parts = llvm::SmallVector<Reg, 2>;

/// How a type lies in registers: in `parts` of them, with `lanes` lanes each.
/// On AVX2, vector<16xf32> has 2 parts of 8 lanes of 4 bytes. A scalar float is
/// a vector of one lane.
struct Layout {
  Bank bank;
  int parts, lanes, laneBytes;

  int bytes() const { return lanes * laneBytes; }
  Layout withLaneBytes(int other) const {
    return {Bank::Vector, parts, lanes, other};
  }
};

/// A function that returns Parts returns none of them for an op that x86 has
/// no code for.
class Selector {
public:
  Selector(mlir::func::FuncOp source, Function &function);
  mlir::LogicalResult run();

private:
  // Selector.cpp: values, control flow and memory.
  Layout layoutOf(mlir::Value value) const;
  Parts constant(mlir::arith::ConstantOp op);
  Parts partsOf(mlir::Value value);
  Reg regOf(mlir::Value value) { return partsOf(value).front(); }
  llvm::SmallVector<Reg, 0> flatten(mlir::ValueRange values);
  llvm::SmallVector<Reg, 0> define(mlir::ValueRange values);
  mlir::LogicalResult selectBlock(mlir::Block &block);
  mlir::LogicalResult selectLoop(mlir::scf::ForOp op);
  mlir::LogicalResult selectBranch(mlir::scf::IfOp op);
  bool selectEffect(mlir::Operation *op);
  Parts selectValue(mlir::Operation *op);
  Address addressOf(mlir::Value buffer, mlir::ValueRange indices,
                    int offset = 0);
  std::optional<Instruction> loadOrStore(Opcode opcode, Layout layout,
                                         mlir::Value mask, int part);
  Parts load(mlir::Value buffer, mlir::ValueRange indices, Layout layout,
             mlir::Value mask = {}, mlir::Value passThru = {});
  bool store(Opcode opcode, mlir::Value buffer, mlir::ValueRange indices,
             mlir::Value value, mlir::Value mask = {});

  // Scalars.cpp: integers in general registers.
  Reg extend(Reg reg, unsigned bits, bool isSigned);
  Reg divide(Reg dividend, Reg divisor);
  Reg scalarArithmetic(Opcode opcode, Reg lhs, Reg rhs, unsigned bits);
  Instruction scalarTest(mlir::arith::CmpIOp op);
  Instruction testOf(mlir::Value condition);
  Reg choose(Instruction test, Reg yes, Reg no);

  // Vectors.cpp: arithmetic, masks and lanes.
  Reg add(Layout layout, Instruction instruction);
  Reg pickLanes(llvm::ArrayRef<Reg> parts, Layout layout,
                llvm::ArrayRef<int64_t> lanes);
  Reg splat(Reg scalar, Layout layout);
  Reg laneOf(llvm::ArrayRef<Reg> parts, Layout layout, int64_t lane, Bank bank);
  Reg resize(Reg reg, Layout from, int laneBytes, Opcode extension);
  Reg resizeMask(Reg mask, Layout from, int laneBytes);
  Reg maskFor(mlir::Value mask, int part, Layout layout);
  Reg blend(Layout layout, Reg mask, Reg yes, Reg no);
  Reg compareIntegers(Layout layout, Condition condition, Reg lhs, Reg rhs);
  Reg laneByLane(Opcode opcode, Layout layout, Reg lhs, Reg rhs);
  Parts arithmetic(Opcode opcode, mlir::Operation *op);
  Parts absolute(mlir::Value value);
  Parts compare(mlir::arith::CmpIOp op);
  Parts compare(mlir::arith::CmpFOp op);
  Parts select(mlir::arith::SelectOp op);
  Parts castInteger(mlir::Operation *op, bool isSigned);
  Parts castFloat(mlir::Operation *op);
  Parts castBits(mlir::arith::BitcastOp op);
  Parts broadcast(mlir::vector::BroadcastOp op);
  Parts shuffle(mlir::vector::ShuffleOp op);
  Parts extract(mlir::vector::ExtractOp op);
  Parts pairDot(mlir::Value lhs, mlir::Value rhs, mlir::Value sum);

  mlir::func::FuncOp source;
  Function &function;
  Builder builder;
  llvm::DenseMap<mlir::Value, Parts> values;
  /// The size of the widest element among the function's vectors of 1, 2, 4,
  /// ... 64 lanes. All vectors of one length split alike, so that casts and
  /// masks work part by part: beside a vector<8xf64>, AVX2 splits a
  /// vector<8xf32> too.
  std::array<int, 7> widestLaneBytes{};
};

/// Returns the bits of a scalar, or of a vector's element. An index or a buffer
/// has 64.
unsigned bitsOf(mlir::Value value);

} // namespace opsmith::codegen::x86
