#pragma once

#include <initializer_list>
#include <string>
#include <vector>

namespace opsmith::command {

/// Reads all of a file, or of standard input if `path` is "-".
std::string readFile(const std::string &path);

/// Whether it is a device or a pipe, which is written in place.
bool isSpecial(const std::string &path);

/// Writes `parts` in turn. A file that was there is replaced only once they are
/// all written.
void writeFile(const std::string &path,
               std::initializer_list<std::string_view> parts);

/// Refuses to write a file that is also read, or to write one twice.
void checkDistinct(std::vector<std::string> read,
                   const std::vector<std::string> &written);

} // namespace opsmith::command
