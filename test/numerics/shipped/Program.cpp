#include "test/numerics/shipped/Program.h"

#include "spec/Wording.h"
#include "test/numerics/shipped/Harness.h"

#include "llvm/Support/Program.h"

#include <gtest/gtest.h>

#include <fstream>

namespace opsmith::test {

Trial asShipped(Trial trial) {
  Spec compiled = trial.spec;
  trial.bound.clear();
  for (size_t i = 0; i < compiled.inputs.size(); ++i) {
    if (compiled.inputs[i].constant)
      trial.bound.push_back(compiled.inputs[i].label());
    else if (trial.compiled)
      compiled.inputs[i].shape = trial.compiled->inputs[i].shape;
  }
  trial.compiled = compiled;
  return trial;
}

/// Calls `visit(info, role)` on each tensor with data.
template <typename Visit>
static void forEachTensor(const OpSpec &spec, const Visit &visit) {
  for (const opsmith_tensor_info *input : spec.inputs())
    if (input->has_data)
      visit(*input, input->constant ? ConstantInput : PassedInput);
  for (const opsmith_tensor_info *output : spec.outputs())
    if (output->has_data)
      visit(*output, Output);
}

/// Defines `kernels` through the header, so that its prototypes count.
static std::string writeTable(const std::vector<OpSpec> &specs) {
  std::string functions, rows;
  for (const OpSpec &spec : specs) {
    std::array<std::string, 3> byRole;
    int position = 0;
    forEachTensor(spec, [&](const opsmith_tensor_info &, Role role) {
      byRole[role] += concat("t[", position++, "], ");
    });
    std::string name = spec.name();
    functions += concat(
        "static void pack_", name, "(void **t, void *packed) { ", name,
        "_pack(", byRole[ConstantInput], "packed); }\n", "static int run_",
        name, "(const int64_t *dims, void **t, const void *packed, ",
        "void *scratch, const opsmith_threads *pool) { return ", name,
        "_run(dims, ", byRole[PassedInput], "packed, ", byRole[Output],
        "scratch, pool); }\n");
    rows += concat('{', name, "_dim_count, ", name, "_shape_count, ", name,
                   "_packed_bytes, pack_", name, ", ", name, "_output_shape, ",
                   name, "_scratch_bytes, run_", name, "},\n");
  }
  return concat("#include \"kernels.h\"\n",
                "#include \"test/numerics/shipped/Harness.h\"\n", functions,
                "const struct Kernel kernels[] = {\n", rows, "};\n",
                "const int kernelCount = ", specs.size(), ";\n");
}

static int execute(std::vector<std::string> command,
                   llvm::ArrayRef<std::optional<llvm::StringRef>> files = {}) {
  llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(command[0]);
  if (!path)
    throw std::runtime_error("scripts/test installs the missing " + command[0]);
  return llvm::sys::ExecuteAndWait(
      *path, std::vector<llvm::StringRef>(command.begin(), command.end()),
      std::nullopt, files);
}

Program::Program(std::span<const Trial> trials)
    : trials(trials), isArm(trials[0].target == "aarch64") {
  for (const Trial &trial : trials) {
    Spec spec = trial.compiled.value();
    spec.name = concat('k', specs.size());
    specs.push_back(OpSpec::parse(toJson(spec)));
  }
  std::string pattern = testing::TempDir() + "opsmith-XXXXXX";
  folder = mkdtemp(pattern.data());
  const std::string &target = trials[0].target;
  std::ofstream(folder / "kernels.o") << emitAheadOfTime(specs, "obj", target);
  std::ofstream(folder / "kernels.h")
      << emitAheadOfTime(specs, "header", target);
  std::ofstream(folder / "table.c") << writeTable(specs);
  std::filesystem::path root = OPSMITH_SOURCE_DIR;
  EXPECT_EQ(
      execute({isArm ? "aarch64-linux-gnu-gcc" : "cc", "-Wall", "-Werror",
               "-static", "-I", root, root / "test/numerics/shipped/Harness.c",
               folder / "table.c", folder / "kernels.o", "-o",
               folder / "harness"}),
      0);
}

Program::~Program() { std::filesystem::remove_all(folder); }

static void send(std::ostream &out, const void *data, size_t bytes) {
  out.write(static_cast<const char *>(data), bytes);
}

static void sendCall(std::ostream &out, const OpSpec &spec, const Call &call) {
  for (const opsmith_tensor_info *input : spec.inputs())
    for (int axis = 0; axis < input->rank; ++axis)
      if (input->shape[axis] == openExtent)
        send(out, &call.inputs.at(input->name).view().shape[axis], 8);
  int64_t count = 0;
  forEachTensor(spec, [&](const opsmith_tensor_info &, Role) { ++count; });
  send(out, &count, sizeof count);
  forEachTensor(spec, [&](const opsmith_tensor_info &info, Role role) {
    const GuardedTensor &tensor =
        (role == Output ? call.outputs : call.inputs).at(info.name);
    std::span<std::byte> pages = tensor.getPages();
    std::array<int64_t, 3> layout{role, std::ssize(pages),
                                  static_cast<std::byte *>(tensor.view().data) -
                                      pages.data()};
    send(out, &layout, sizeof layout);
    send(out, pages.data(), pages.size());
  });
}

static void receiveResult(std::istream &in, const OpSpec &spec,
                          Program::Result &result) {
  auto receive = [&](void *data, size_t bytes) {
    in.read(static_cast<char *>(data), bytes);
  };
  receive(&result.status, sizeof result.status);
  for (const opsmith_tensor_info *output : spec.outputs())
    for (int axis = 0; axis < output->rank; ++axis)
      receive(&result.extents.emplace_back(), 8);
  forEachTensor(spec, [&](const opsmith_tensor_info &info, Role role) {
    if (role != Output)
      return;
    std::span<std::byte> pages = result.call.outputs.at(info.name).getPages();
    receive(pages.data(), pages.size());
  });
}

std::vector<Program::Result> Program::run(GuardedTensor::Edge edge,
                                          int threads) const {
  std::string callsPath = folder / "calls", resultsPath = folder / "results";
  std::vector<Result> results;
  results.reserve(trials.size());
  std::ofstream calls(callsPath);
  for (size_t i = 0; i < trials.size(); ++i)
    sendCall(calls, specs[i],
             results.emplace_back(Result{Call(trials[i], edge)}).call);
  calls.close();

  std::vector<std::string> command{folder / "harness", std::to_string(threads)};
  if (isArm)
    command.insert(command.begin(), "qemu-aarch64");
  std::filesystem::remove(resultsPath);
  EXPECT_EQ(execute(command, {callsPath, resultsPath, std::nullopt}), 0);
  std::ifstream written(resultsPath);
  for (size_t i = 0; i < trials.size(); ++i)
    receiveResult(written, specs[i], results[i]);
  return results;
}

} // namespace opsmith::test
