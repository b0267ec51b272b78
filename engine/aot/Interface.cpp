#include "engine/aot/Interface.h"

#include "engine/aot/Embedded.h"
#include "spec/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace opsmith::aot {

/// C keeps the names that start with an underscore for itself.
static void checkName(llvm::StringRef name) {
  auto isAllowed = [](char each) { return llvm::isAlnum(each) || each == '_'; };
  if (name.empty() || !llvm::isAlpha(name[0]) || !llvm::all_of(name, isAllowed))
    refuse("name is \"", excerpt(name),
           "\", but it starts the names of C functions, so it must be a C "
           "identifier: an ASCII letter, then letters, digits and underscores");
}

Interface::Interface(const Problem &problem) : problem(problem) {
  checkName(getName());
  const Signature &signature = problem.getSignature();
  for (const Argument &argument :
       llvm::concat<const Argument>(signature.inputs, signature.outputs))
    if (!argument.nesting.gaps.empty())
      refuse(getName(), ": ", argument.label(), " has the gaps ",
             formatList(argument.nesting.gaps),
             ", but a run takes no strides; give its \"strides\" instead");
  for (auto [input, given] :
       llvm::zip(signature.inputs, problem.getSpec().inputs)) {
    if (!input.position)
      continue;
    if (given.constant && llvm::is_contained(given.shape, openExtent))
      refuse(getName(), ": ", input.label(), " is constant and has the shape ",
             formatList(given.shape),
             ", but packing takes no dims; fill in each -1, or pass it in "
             "each run by leaving out \"constant\"");
    (given.constant ? constants : inputs).push_back(&input);
  }
  for (const Argument &output : signature.outputs)
    if (output.position)
      outputs.push_back(&output);
}

std::vector<Interface>
makeInterfaces(std::span<const Problem *const> problems) {
  std::vector<Interface> kernels;
  // No function's suffix ends another's, so only equal names can clash.
  llvm::StringSet<> names;
  for (const Problem *problem : problems) {
    const std::string &name = kernels.emplace_back(*problem).getName();
    if (!names.insert(name).second)
      refuse("two specs have the name \"", name,
             "\", but it starts the names of C functions, so each spec in one "
             "file needs a \"name\" of its own");
  }
  return kernels;
}

/// A complex number is two of its parts, and a float that C lacks is its bits.
static std::string typeOf(const DType &dtype) {
  int64_t bytes = dtype.bytes / (dtype.kind == DType::Kind::Complex ? 2 : 1);
  if (dtype.kind == DType::Kind::Complex ||
      (dtype.kind == DType::Kind::Float && bytes >= 4))
    return bytes == 4 ? "float" : "double";
  return concat(dtype.kind == DType::Kind::Int ? "int" : "uint", 8 * bytes,
                "_t");
}

static std::string nameOf(const Argument &argument) {
  std::string name = llvm::StringRef(argument.label()).lower();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  return name;
}

static std::string parametersOf(const std::vector<const Argument *> &arguments,
                                const char *qualifier) {
  std::string text;
  for (const Argument *argument : arguments)
    text += concat(qualifier, typeOf(*argument->dtype), " *", nameOf(*argument),
                   ", ");
  return text;
}

/// `firstExtent` is where an output's extents start in `shape`.
static std::string describe(const Argument &argument, size_t firstExtent) {
  llvm::SmallVector<std::string> extents;
  for (auto [kind, value] : argument.extents)
    extents.push_back(
        kind == Extent::Kind::Constant ? concat(value)
        : kind == Extent::Kind::Open
            ? concat("dims[", value, ']')
            : concat("shape[", firstExtent + extents.size(), ']'));
  return concat(
      " *   ", nameOf(argument), ": ", argument.dtype->name, " [",
      llvm::join(extents, ", "), ']',
      argument.strides ? ", strides " + formatList(*argument.strides) : "",
      argument.nesting.order.empty()
          ? ""
          : ", axes from the slowest " + formatList(argument.nesting.order),
      argument.position ? "\n" : ", a shape without data\n");
}

static std::string declare(const Interface &kernel) {
  const std::string &name = kernel.getName();
  const Signature &signature = kernel.problem.getSignature();
  std::string tensors;
  size_t extents = 0;
  for (const Argument &input : signature.inputs)
    tensors += describe(input, 0);
  for (const Argument &output : signature.outputs) {
    tensors += describe(output, extents);
    extents += output.extents.size();
  }
  return llvm::formatv(
      R"(
/* {0}: {1}
{2} */
enum {{ {0}_dim_count = {3}, {0}_shape_count = {4} };
size_t {0}_packed_bytes(void);
void {0}_pack({5}void *packed);
int {0}_output_shape(const int64_t *dims, int64_t *shape);
size_t {0}_scratch_bytes(const int64_t *dims, int threads);
int {0}_run(const int64_t *dims, {6}const void *packed, {7}void *scratch, const opsmith_threads *pool);
)",
      name, kernel.problem.getSpec().op->name, tensors, signature.openExtents,
      extents, parametersOf(kernel.constants, "const "),
      parametersOf(kernel.inputs, "const "), parametersOf(kernel.outputs, ""));
}

std::string writeHeader(std::span<const Interface> kernels,
                        const Target &target) {
  std::string declarations;
  for (const Interface &kernel : kernels)
    declarations += declare(kernel);
  return llvm::formatv(R"(/* Written by opsmith. Edits will be lost. */

{0}
#ifndef OPSMITH_KERNELS_{1}
#define OPSMITH_KERNELS_{1}
#ifdef __cplusplus
extern "C" {{
#endif

/* These are compiled for the target {2}. */
{3}
#ifdef __cplusplus
}
#endif
#endif
)",
                       getPrelude(), kernels.front().getName(), target.name,
                       declarations);
}

} // namespace opsmith::aot
