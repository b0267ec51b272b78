// What the fuzzers share. Each runs as `NAME-fuzzer FOLDER [OPTION...]`, writes
// its seeds into that corpus, and takes libFuzzer's options.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opsmith::fuzz {

// Each fuzzer defines these two.
std::vector<std::string> makeSeeds();
void testInput(std::string_view input);

/// An empty folder of this process, which is also its cache.
const std::filesystem::path &getScratchFolder();

std::string readBytes(const std::filesystem::path &path);
void writeBytes(const std::filesystem::path &path, std::string_view bytes);

/// Ends the search, as a crash would, unless the `promise` is `kept`.
void require(bool kept, const char *promise);

} // namespace opsmith::fuzz
