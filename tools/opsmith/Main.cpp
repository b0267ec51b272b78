#include "tools/opsmith/Command.h"

#include <CLI/CLI.hpp>
#include <iostream>

using namespace opsmith::command;

namespace {

/// Declares the command line, and runs the subcommand that it names.
class CommandLine {
public:
  CommandLine() {
    app.set_version_flag("--version",
                         std::string("opsmith ") + opsmith_version());
    app.footer("Exit status: 0 success, 1 a check failed, 2 input refused, "
               "3 anything else.");
    app.require_subcommand(0, 1);
    addRun();
    addCompile();
    addShapes();
    addExplain();
    addBench();
    addTune();
    addCache();
    addOps();
  }

  Outcome execute(int argc, char **argv) {
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
      return app.exit(error) == 0 ? Outcome::Success : Outcome::Refused;
    }
    if (!chosen) {
      std::cerr << app.help();
      return Outcome::Refused;
    }
    return chosen(options);
  }

private:
  using Subcommand = Outcome (*)(const Options &);

  CLI::App &add(const char *name, Subcommand subcommand, const char *help) {
    return *app.add_subcommand(name, help)->callback([this, subcommand] {
      chosen = subcommand;
    });
  }

  static void addRepeatable(CLI::App &command, const char *name,
                            std::vector<std::string> &values, const char *type,
                            const char *help) {
    command.add_option(name, values, help)
        ->type_name(type)
        ->allow_extra_args(false);
  }

  void addSpecs(CLI::App &command) {
    command
        .add_option("SPEC", options.specPaths,
                    "A JSON file of one spec or an array, or - for stdin")
        ->required();
    addRepeatable(command, "--name", options.names, "NAME",
                  "Only the specs with this name, which may hold * and ?");
    addRepeatable(command, "--shape", options.shapes, "TENSOR=1,2,3",
                  "Fill in the -1 extents of an input");
  }

  void addSpecsAndTarget(CLI::App &command) {
    addSpecs(command);
    command
        .add_option("--target", options.target,
                    "cpu, x86-64-v2, x86-64-v3, x86-64-v4, aarch64, cuda, "
                    "sm_80, sim:sm_80, ...")
        ->capture_default_str()
        ->each([this](const std::string &) { options.hasTarget = true; });
    command.add_option("--schedule", options.schedule,
                       "Use this schedule, as --emit schedule prints it");
  }

  void addRun() {
    CLI::App &command = add("run", run, "Compile a spec and run it");
    addSpecsAndTarget(command);
    addRepeatable(command, "--input", options.inputs, "TENSOR=FILE",
                  "Read an input from a .npy file; the others are random");
    addRepeatable(command, "--output", options.outputs, "TENSOR=FILE",
                  "Write an output to a .npy file");
    command.add_flag("--check", options.check,
                     "Compare with plain loops, and print the speed");
    command.add_flag("--stats", options.stats,
                     "Print the simulator's counts for each launch");
    command.add_option("--seed", options.seed, "Of the random inputs")
        ->capture_default_str();
  }

  void addCompile() {
    CLI::App &command =
        add("compile", compile,
            "Print a stage of compiling, or write kernels to ship");
    addSpecsAndTarget(command);
    command
        .add_option(
            "--emit", options.stage,
            "ops, forms, schedule, tiled, vector, nvvm, llvm, asm, "
            "quick, ptx, cubin; ahead of time, obj or lib with a C header "
            "beside it, or that header")
        ->type_name("STAGE")
        ->required();
    command.add_option("-o", options.outputPath, "Write here, not to stdout")
        ->type_name("FILE");
    command.add_flag("--print-after-all", options.printAfterAll,
                     "Print the IR after each pass to stderr");
  }

  void addShapes() {
    addSpecs(add("shapes", shapes, "Print the shapes of the outputs"));
  }

  void addExplain() {
    addSpecsAndTarget(
        add("explain", explain, "Print the schedule, the work and the floor"));
  }

  void addBench() {
    CLI::App &command =
        add("bench", bench, "Check and time specs against the machine's floor");
    addSpecsAndTarget(command);
    command.add_option("--seconds", options.seconds, "To time each spec for")
        ->capture_default_str();
    command.add_flag("--no-check", options.noCheck, "Skip the check");
    command.add_flag("--unbound", options.unbound,
                     "Pass constant inputs in each call");
    command.add_option("--plot", options.plotPath, "Draw a roofline")
        ->type_name("FILE.svg");
    command.add_flag("--json", options.json, "Print JSON");
  }

  void addTune() {
    CLI::App &command =
        add("tune", tune, "Search for a faster schedule, and store it");
    addSpecsAndTarget(command);
    command.remove_option(command.get_option("--schedule"));
    command
        .add_option("--seconds", options.tuneSeconds, "To search for each spec")
        ->capture_default_str();
    command.add_flag("--json", options.json, "Print JSON");
  }

  void addCache() {
    add("cache", cache, "Describe or clear the kernels on disk")
        .add_option("ACTION", options.cacheAction,
                    "clear keeps the tuning records")
        ->check(CLI::IsMember({"info", "clear"}))
        ->required();
  }

  void addOps() {
    CLI::App &command = add("ops", ops, "List the ops, or describe one");
    CLI::Option *op =
        command.add_option("OP", options.op, "The op to describe");
    command.add_flag("--json", options.json, "Print the whole table as JSON")
        ->excludes(op);
  }

  CLI::App app{"A JIT compiler for tensor kernels", "opsmith"};
  Options options;
  Subcommand chosen = nullptr;
};

} // namespace

Outcome opsmith::command::report(const std::exception &error,
                                 const std::string &where) {
  std::cerr << "opsmith: " << where << (where.empty() ? "" : ": ")
            << error.what() << '\n';
  const auto *known = dynamic_cast<const Error *>(&error);
  return known ? static_cast<Outcome>(known->status) : Outcome::Failed;
}

int main(int argc, char **argv) {
  try {
    Outcome outcome = CommandLine().execute(argc, argv);
    if (!std::cout.flush())
      throw std::runtime_error("cannot write to standard output");
    return static_cast<int>(outcome);
  } catch (const std::exception &error) {
    return static_cast<int>(report(error));
  }
}
