#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opsmith {

/// Sixteen hexadecimal digits that are the same in every build. Changing any
/// one byte changes them.
std::string digestOf(std::string_view bytes);

/// A folder that no other user can write, so that its files can be trusted. It
/// is held open, and so cannot be swapped once checked. Failures are thrown as
/// std::system_error.
class PrivateFolder {
public:
  enum class IfMissing : bool { Fail, Create };
  /// Whether a file must outlive a loss of power, which takes milliseconds.
  enum class Sync : bool { No, Yes };

  struct File {
    std::string name;
    int64_t bytes;
    int64_t usedAt; ///< In nanoseconds.
  };

  PrivateFolder(std::filesystem::path path, IfMissing ifMissing);

  /// A folder within `parent`.
  PrivateFolder(const PrivateFolder &parent, const std::string &name,
                IfMissing ifMissing);

  /// Returns nothing if there is no such file.
  std::optional<std::string> read(const std::string &name) const;
  /// Readers see the old file or all of the new one. A writer that is killed
  /// may leave a file whose name starts with `name`.
  void publish(const std::string &name, std::string_view bytes,
               Sync sync) const;
  /// Adds `bytes` zeros to a file in one write, so that no other writer's are
  /// lost, and returns its length. Returns nothing if there is no such file.
  std::optional<int64_t> lengthen(const std::string &name, int64_t bytes,
                                  IfMissing ifMissing) const;

  std::vector<std::string> listNames() const;
  /// Only plain files.
  std::vector<File> list() const;

  /// These return whether they could.
  bool markUsed(const std::string &name) const;
  bool remove(const std::string &name) const;

private:
  /// An open file or folder.
  struct Descriptor {
    /// Takes what `open` returned.
    Descriptor(int result, const std::filesystem::path &path);
    Descriptor(const Descriptor &) = delete;
    Descriptor &operator=(const Descriptor &) = delete;
    ~Descriptor();

    int number;
  };

  std::filesystem::path path;
  Descriptor folder;
};

} // namespace opsmith
