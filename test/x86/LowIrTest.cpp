// The x86 emitter against LLVM, on low IR that no kernel of today need have.
#include "test/x86/Program.h"
#include "test/x86/Tiers.h"

#include <gtest/gtest.h>

#include <map>

namespace opsmith::test {
namespace {

constexpr int allBits[] = {8, 16, 32, 64},
              allLanes[] = {0, 1, 2, 4, 8, 16, 32, 64};

class LowIr : public testing::TestWithParam<const char *> {
protected:
  /// A CPU that cannot run the code still tests that it can be compiled.
  void TearDown() override {
    if (!target.runsHere)
      GTEST_SKIP() << "only compiled, since this CPU lacks the instructions of "
                   << target.name;
  }

  /// Compares the tiers on what `write(program, dice)` writes, for each seed.
  void expectSameBits(uint64_t seeds, const std::string &topic,
                      const auto &write) const {
    for (uint64_t seed : listSeeds(seeds)) {
      Dice dice(seed, topic);
      Program program(dice);
      write(program, dice);
      if (!target.runsHere) {
        compileLowIr(program.getText(), target, Tier::Quick);
        continue;
      }
      std::vector<int64_t> input = program.makeInput();
      auto run = [&](Tier tier) {
        std::string output(program.getOutputBytes() + 64, '?');
        EXPECT_EQ(compileLowIr(program.getText(), target, tier)
                      .run(input.data(), output.data(), 1, 3),
                  3);
        return output;
      };
      std::string quick = run(Tier::Quick), llvm = run(Tier::Llvm);
      ASSERT_TRUE(quick == llvm)
          << program.getText() << topic << ", seed " << seed
          << ": first at byte "
          << std::ranges::mismatch(quick, llvm).in1 - quick.begin();
    }
  }

  /// Each type of `kind` gets a program, so that none splits another's vectors.
  void expectSameBitsOfEach(char kind, const auto &write) const {
    for (int bits : allBits)
      for (int lanes : allLanes)
        if (Type type{kind, bits, lanes};
            (kind == 'i' || bits >= 32) && bits * lanes <= 1024)
          expectSameBits(1, type.text(), [&](Program &program, Dice &dice) {
            write(program, dice, type);
          });
  }

  const Target &target = findTarget(GetParam());
};

Value randomConstant(Program &program, Dice &dice, Type type, int64_t least,
                     int64_t most) {
  auto draw = [&](auto) { return dice.between(least, most); };
  return program.constant(
      type, type.lanes
                ? concat('[', Program::list(Integers(type.lanes), draw), ']')
                : concat(draw(0)));
}

TEST_P(LowIr, IntegerArithmetic) {
  expectSameBitsOfEach('i', [](Program &program, Dice &dice, Type type) {
    auto check = [&](const std::string &op, const Value &rhs) {
      program.store(program.apply("arith." + op, {program.load(type), rhs}));
    };
    for (const char *op :
         {"addi", "subi", "muli", "minsi", "maxsi", "andi", "ori", "xori"}) {
      check(op, program.load(type));
      check(op, randomConstant(program, dice, type, -100, 100));
    }
    Value count = program.apply(
        "arith.andi", {program.load(type), program.constant(type, "7")});
    for (const char *op : {"shli", "shrui", "shrsi"}) {
      check(op, count);
      check(op, program.constant(type, concat(dice.between(0, type.bits - 1))));
    }
    if (type.lanes <= 4)
      check("divui", program.apply("arith.ori", {program.load(type),
                                                 program.constant(type, "1")}));
  });
}

TEST_P(LowIr, DivisionByConstants) {
  expectSameBits(1, "", [](Program &program, Dice &) {
    for (int64_t divisor :
         {1L, 2L, 3L, 7L, 12L, 14L, 641L, 1L << 33 | 1, INT64_MAX, -5L})
      for (int draw = 0; draw < 8; ++draw)
        program.store(program.apply(
            "arith.divui", {program.load({'i', 64}),
                            program.constant({'i', 64}, concat(divisor))}));
  });
}

TEST_P(LowIr, FloatArithmetic) {
  expectSameBitsOfEach('f', [](Program &program, Dice &, Type type) {
    auto load = [&] { return program.load(type); };
    Value repeated = type.lanes
                         ? program.cast("vector.broadcast",
                                        program.load(type.element()), type)
                         : program.constant(type, "0.3");
    for (const char *op :
         {"arith.addf", "arith.subf", "arith.mulf", "arith.divf"})
      program.store(program.apply(op, {load(), load()}));
    for (const char *op : {"math.absf", "math.sqrt"})
      program.store(program.apply(op, {load()}));
    program.store(program.apply("math.fma", {repeated, load(), load()}));
    for (const char *op : {"arith.cmpf olt,", "arith.cmpf ogt,"}) {
      Value lhs = load(), rhs = load(), test = program.apply(op, {lhs, rhs});
      program.store(program.select(test, lhs, rhs));
      program.store(program.select(test, rhs, lhs));
    }
    for (const char *predicate :
         {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq",
          "ugt", "uge", "ult", "ule", "une", "uno", "true"})
      program.store(program.apply(concat("arith.cmpf ", predicate, ','),
                                  {load(), load()}));
  });
}

TEST_P(LowIr, Masks) {
  expectSameBitsOfEach('i', [&](Program &program, Dice &dice, Type type) {
    auto load = [&] { return program.load(type); };
    Value mask = randomConstant(program, dice, type.with('i', 1), 0, 1);
    for (const char *predicate :
         {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}) {
      Value test = program.apply(concat("arith.cmpi ", predicate, ','),
                                 {load(), load()});
      program.store(program.select(test, load(), load()));
      mask = program.apply(dice.pick({"arith.andi", "arith.ori", "arith.xori"}),
                           {mask, test});
      program.store(mask);
    }
    Value isOdd =
        program.cast("arith.trunci", program.load({'i', 8}), {'i', 1});
    program.store(program.select(isOdd, load(), load()));
    mask = program.cast("arith.trunci", load(), mask.type);
    if (type.lanes && (type.bits >= 32 || target.hasMasks)) {
      program.store(program.maskedLoad(mask, load()));
      program.store(program.maskedLoad(mask, program.constant(type, "0")));
      program.maskedStore(mask, load());
    }
  });
}

TEST_P(LowIr, Casts) {
  expectSameBitsOfEach('i', [](Program &program, Dice &dice, Type type) {
    for (int bits = 8; bits < type.bits; bits *= 2) {
      Type narrow = type.with('i', bits);
      program.store(program.cast("arith.extui", program.load(narrow), type));
      program.store(program.cast("arith.trunci", program.load(type), narrow));
      Value mask = program.apply("arith.cmpi slt,",
                                 {program.load(narrow), program.load(narrow)});
      program.store(
          program.select(mask, program.load(type), program.load(type)));
    }
    if (type.bits >= 32) {
      Type wide = type.with('f', type.bits),
           narrow = type.with('f', type.bits / 2);
      program.store(program.cast("arith.extf", program.load(narrow), wide));
      program.store(program.cast("arith.truncf", program.load(wide), narrow));
      program.store(program.cast("arith.bitcast", program.load(wide), type));
      program.store(program.cast("arith.bitcast", program.load(type), wide));
    }
    if (type.lanes == 0)
      return;
    Value lane{program.define("vector.extract ", program.load(type).name, '[',
                              dice.between(0, type.lanes - 1), "] : ",
                              type.element().text(), " from ", type.text()),
               type.element()};
    for (const Value &scalar : {lane, program.load(type.element())})
      program.store(program.cast("vector.broadcast", scalar, type));
    program.store(
        program.cast("vector.broadcast", program.load(type.element()), type));
  });
}

/// Mostly with the kinds of order that some instruction relies on.
Integers randomLanes(Dice &dice, int count, Type from) {
  int64_t block = std::min(128 / from.bits, from.lanes);
  int64_t run = std::min<int64_t>(dice.pick({1, 1, 2, 4, 8, 16}), from.lanes);
  int64_t sources = dice.between(1, 2), period = dice.oneIn(4) ? run : count;
  bool staysPut = dice.oneIn(6), staysInBlock = dice.oneIn(3),
       interleaves = dice.oneIn(8);
  Integers lanes;
  for (int64_t place = 0; place < count; ++place) {
    int64_t source = dice.between(0, sources - 1) * from.lanes;
    if (place >= period)
      lanes.push_back(lanes[place - period]);
    else if (place % run != 0)
      lanes.push_back(lanes.back() + 1);
    else if (staysPut)
      lanes.push_back(source + place % from.lanes);
    else if (staysInBlock && place >= block)
      lanes.push_back(lanes[place - block] + block);
    else if (interleaves)
      lanes.push_back(place % 2 * from.lanes + place / 2 +
                      (sources - 1) * block / 2);
    else
      lanes.push_back(source +
                      dice.between(0, (staysInBlock ? block : from.lanes) - 1) /
                          run * run);
  }
  for (int64_t &lane : lanes)
    lane %= 2 * from.lanes;
  return lanes;
}

TEST_P(LowIr, Shuffles) {
  expectSameBitsOfEach('i', [](Program &program, Dice &dice, Type type) {
    for (int draw = 0; draw < type.lanes + 8 && type.lanes > 0; ++draw) {
      Type from{'i', type.bits,
                dice.oneIn(3) ? 1 << dice.between(0, 5) : type.lanes};
      Integers lanes = randomLanes(dice, type.lanes, from);
      int64_t rarity = dice.pick({2, 1000, 1000});
      for (int64_t &lane : lanes)
        lane = dice.oneIn(rarity) ? -1 : lane;
      Value first = program.load(from), second = program.load(from);
      Value shuffled = program.shuffle(first, second, lanes);
      Value isDefined = program.constant(
          type.with('i', 1),
          concat(
              '[',
              Program::list(lanes, [](int64_t lane) { return int(lane >= 0); }),
              ']'));
      program.store(
          program.select(isDefined, shuffled, program.constant(type, "0")));
    }
  });
}

/// As in Toom-Cook's guard, short vectors share the registers with whole ones.
/// All values and masks live to the end, so many of each length are spilled.
TEST_P(LowIr, FloatVectorsOfManyLengthsAtOnce) {
  expectSameBits(8, "", [](Program &program, Dice &dice) {
    int bits = dice.pick({32, 32, 64});
    std::map<int, std::vector<Value>> values, masks;
    auto anyLength = [&] { return dice.pick({1, 2, 4, 8, 16}); };
    auto anyOf = [&](const std::vector<Value> &all) {
      return all[dice.between(0, std::ssize(all) - 1)];
    };
    auto any = [&](int lanes) {
      if (values[lanes].empty() || dice.oneIn(3))
        values[lanes].push_back(program.load({'f', bits, lanes}));
      return anyOf(values[lanes]);
    };
    for (int draw = 0; draw < 30; ++draw) {
      int lanes = anyLength(), otherLanes = anyLength();
      Value lhs = any(lanes), rhs = any(lanes);
      Value isGreater = program.apply("arith.cmpf ogt,", {lhs, rhs}),
            isNan = program.apply("arith.cmpf uno,", {lhs, lhs});
      masks[lanes].push_back(program.apply("arith.ori", {isGreater, isNan}));
      Value maximum = program.select(masks[lanes].back(), lhs, rhs);
      Value loaded = program.maskedLoad(anyOf(masks[lanes]), rhs);
      Value first = any(otherLanes), second = any(otherLanes);
      Value shuffled =
          program.shuffle(first, second, randomLanes(dice, lanes, first.type));
      Value root = program.apply("math.sqrt", {shuffled});
      values[lanes].push_back(maximum);
      values[lanes].push_back(program.apply("arith.divf", {loaded, root}));
    }
    for (const auto &[lanes, all] : values)
      for (const Value &value : all) {
        program.store(value);
        if (masks.contains(lanes))
          program.maskedStore(anyOf(masks[lanes]), value);
      }
  });
}

/// Nested loops and branches that keep more values than there are registers.
class Nest {
public:
  Nest(Program &program, Dice &dice) : program(program), dice(dice) {
    for (int64_t count = dice.pick({6, 30, 90}); count > 0; --count)
      for (Type type : {scalar, vector})
        values.push_back(program.load(type));
    values.push_back(compare(vector));
    addBlock(0);
    for (const Value &value : values)
      if (dice.oneIn(2))
        program.store(value);
  }

private:
  Value any(Type type) {
    if (dice.oneIn(12))
      return randomConstant(program, dice, type, 0, type.bits == 1 ? 1 : 99);
    for (;;) {
      // The latest are the likeliest, so that chains form.
      int64_t least =
          dice.oneIn(2) ? std::max<int64_t>(std::ssize(values) - 12, 0) : 0;
      if (const Value &value =
              values[dice.between(least, std::ssize(values) - 1)];
          value.type == type)
        return value;
    }
  }
  Value compare(Type type) {
    return program.apply(dice.pick({"arith.cmpi slt,", "arith.cmpi uge,"}),
                         {any(type), any(type)});
  }
  std::vector<Value> anyLike(const std::vector<Value> &models) {
    std::vector<Value> chosen;
    chosen.reserve(models.size());
    for (const Value &model : models)
      chosen.push_back(any(model.type));
    return chosen;
  }
  std::vector<Value> renamed(std::vector<Value> models) {
    for (Value &model : models)
      model.name = program.makeName();
    return models;
  }

  void addRegion(int depth, const std::vector<Value> &arguments,
                 const std::vector<Value> &results) {
    size_t outside = values.size();
    values.insert(values.end(), arguments.begin(), arguments.end());
    addBlock(depth + 1);
    if (!results.empty())
      program.line("scf.yield ", Program::listNames(anyLike(results)), " : ",
                   Program::listTypes(results));
    values.resize(outside);
    program.line('}');
  }

  void addLoopOrBranch(int depth) {
    std::vector<Value> results;
    for (int64_t count = dice.pick({0, 2, 10, 70}); count > 0; --count)
      results.push_back({program.makeName(), dice.pick({scalar, vector, vector,
                                                        vector.with('i', 1)})});
    std::string head =
                    results.empty() ? "" : Program::listNames(results) + " = ",
                types = concat(" -> (", Program::listTypes(results), ')');
    if (dice.oneIn(2)) {
      program.line(head, "scf.if ", compare(scalar).name, types, " {");
      addRegion(depth, {}, results);
      if (!results.empty() || dice.oneIn(2)) {
        program.line("else {");
        addRegion(depth, {}, results);
      }
    } else {
      Value end = program.apply("arith.andi",
                                {any(scalar), program.constant(scalar, "3")});
      std::vector<Value> carried = renamed(results);
      std::string starts = Program::list(carried, [&](const Value &value) {
        return value.name + " = " + any(value.type).name;
      });
      carried.push_back({program.makeName(), scalar});
      program.line(head, "scf.for ", carried.back().name, " = %first to ",
                   dice.pick<std::string>({end.name, "%last"}), " step %first",
                   results.empty() ? ""
                                   : concat(" iter_args(", starts, ')', types),
                   " : i64 {");
      addRegion(depth, carried, results);
    }
    values.insert(values.end(), results.begin(), results.end());
  }

  void addBlock(int depth) {
    for (int64_t count = dice.between(depth ? 0 : 20, 25); count > 0; --count) {
      Type type = dice.pick({scalar, vector});
      if (depth < 3 && dice.oneIn(depth ? 14 : 7))
        addLoopOrBranch(depth);
      else if (dice.oneIn(6))
        program.store(any(type));
      else if (dice.oneIn(6))
        values.push_back(compare(vector));
      else if (dice.oneIn(5))
        values.push_back(
            program.select(type.lanes ? any(type.with('i', 1)) : compare(type),
                           any(type), any(type)));
      else
        values.push_back(program.apply(
            dice.pick({"arith.addi", "arith.subi", "arith.muli", "arith.xori",
                       "arith.maxsi"}),
            {any(type), dice.oneIn(4) ? program.load(type) : any(type)}));
    }
  }

  static constexpr Type scalar{'i', 64}, vector{'i', 32, 8};
  Program &program;
  Dice &dice;
  /// Those that are in scope.
  std::vector<Value> values;
};

TEST_P(LowIr, LoopsAndBranchesShortOfRegisters) {
  expectSameBits(16, "",
                 [](Program &program, Dice &dice) { Nest(program, dice); });
}

TEST_P(LowIr, FrameOfManyPages) {
  expectSameBits(1, "", [](Program &program, Dice &) {
    std::vector<Value> values(300);
    for (Value &value : values)
      value = program.load({'i', 32, 16});
    for (const Value &value : values)
      program.store(value);
  });
}

TEST_P(LowIr, WhatX86LacksIsAnError) {
  Dice dice(1);
  Program program(dice);
  Value halves = program.load({'f', 16, 8});
  program.store(program.apply("arith.addf", {halves, halves}));
  try {
    compileLowIr(program.getText(), target, Tier::Quick);
    ADD_FAILURE() << "it was compiled";
  } catch (const std::runtime_error &error) {
    EXPECT_STREQ(error.what(),
                 "'arith.addf' op has no x86 code for these types");
  }
}

INSTANTIATE_TEST_SUITE_P(, LowIr, testing::Values("x86-64-v3", "x86-64-v4"),
                         [](const auto &info) {
                           return std::string(info.index ? "Avx512" : "Avx2");
                         });

} // namespace
} // namespace opsmith::test
