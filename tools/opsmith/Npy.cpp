#include "tools/opsmith/Npy.h"

#include "tools/opsmith/Files.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

namespace opsmith::command {

static constexpr std::string_view magic = "\x93NUMPY";

namespace {

struct Header {
  std::string descr;
  bool fortranOrder = false;
  Shape shape;
};

/// Reads the start of a file, which ends in a Python dict such as
/// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderReader {
public:
  HeaderReader(const std::string &path, std::string_view &file)
      : path(path), file(file) {}

  /// Leaves only the elements in the file.
  Header read() {
    if (!file.starts_with(magic))
      fail("it does not start as one does; write it with numpy.save");
    take(magic.size());
    int version = static_cast<unsigned char>(take(2)[0]);
    if (version < 1 || version > 3)
      fail("its format version is " + std::to_string(version) +
           ", not 1, 2 or 3");
    uint32_t length = 0;
    std::string_view lengthBytes = take(version == 1 ? 2 : 4);
    std::memcpy(&length, lengthBytes.data(), lengthBytes.size());
    text = take(length);
    return readDict();
  }

private:
  [[noreturn]] void fail(const std::string &why) const {
    refuse(path + " is not a valid .npy file: " + why);
  }

  std::string_view take(size_t bytes) {
    if (file.size() < bytes)
      fail("it ends inside its header");
    std::string_view taken = file.substr(0, bytes);
    file.remove_prefix(bytes);
    return taken;
  }

  void skipSpace() {
    text.remove_prefix(
        std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  }

  bool accept(std::string_view token) {
    skipSpace();
    if (!text.starts_with(token))
      return false;
    text.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail("its header lacks a " + std::string(token));
  }

  /// Reads items with commas between them, and perhaps after the last.
  template <typename ReadItem>
  void readList(std::string_view open, std::string_view close,
                const ReadItem &readItem) {
    expect(open);
    while (!accept(close)) {
      readItem();
      if (!accept(",")) {
        expect(close);
        return;
      }
    }
  }

  std::string readString() {
    char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    size_t end = text.find(quote);
    if (!quote || end == std::string_view::npos)
      fail("its header lacks a quoted string; records are not supported");
    std::string string(text.substr(0, end));
    text.remove_prefix(end + 1);
    return string;
  }

  bool readBool() {
    if (accept("True"))
      return true;
    expect("False");
    return false;
  }

  Shape readShape() {
    Shape shape;
    readList("(", ")", [&] {
      int64_t &extent = shape.emplace_back();
      auto [end, error] = std::from_chars(text.begin(), text.end(), extent);
      if (error != std::errc() || extent < 0)
        fail("each extent of its shape must be from 0 to 2^63 - 1");
      text = {end, text.end()};
      accept("L"); // As Python 2 wrote them.
    });
    return shape;
  }

  Header readDict() {
    std::optional<std::string> descr;
    std::optional<bool> fortranOrder;
    std::optional<Shape> shape;
    readList("{", "}", [&] {
      std::string key = readString();
      expect(":");
      if (key == "descr")
        descr = readString();
      else if (key == "fortran_order")
        fortranOrder = readBool();
      else if (key == "shape")
        shape = readShape();
      else
        fail("its header has the unknown key '" + key + "'");
    });
    if (!descr || !fortranOrder || !shape)
      fail("its header needs 'descr', 'fortran_order' and 'shape'");
    return {*descr, *fortranOrder, *shape};
  }

  const std::string &path;
  std::string_view &file;
  std::string_view text; ///< What is left of the dict.
};

} // namespace

/// NumPy's letter for each of DLPack's type codes.
static constexpr std::string_view kindLetters = "iufVVcb";

/// Such as "f4": a `descr` without its byte order.
static std::string typeString(DLDataType dtype) {
  char kind = dtype.code < kindLetters.size() ? kindLetters[dtype.code] : 'V';
  return kind + std::to_string(dtype.bits / 8);
}

/// NumPy saves the dtypes of the package ml_dtypes as raw elements, except that
/// it gives float8_e5m2 this type string. It cannot load such a file itself.
static constexpr std::string_view e5m2Type = "f1";

/// The spec's name for a type string, if it has one.
static std::string describeType(const std::string &type) {
  if (type == e5m2Type)
    return "float8_e5m2";
  for (size_t code = 0; code < kindLetters.size(); ++code)
    for (uint8_t bits : {8, 16, 32, 64, 128}) {
      DLDataType dtype{static_cast<uint8_t>(code), bits, 1};
      if (kindLetters[code] != 'V' && typeString(dtype) == type &&
          opsmith_dtype_name(dtype))
        return opsmith_dtype_name(dtype);
    }
  return "the dtype '" + type + "'";
}

static void checkType(const std::string &path, std::string type,
                      const opsmith_tensor_info &input) {
  type.erase(0, type.find_first_not_of("<>|="));
  std::string wanted = typeString(input.dtype);
  bool isBitPattern = wanted[0] == 'V' && type == 'u' + wanted.substr(1);
  if (type != wanted && !isBitPattern &&
      describeType(type) != opsmith_dtype_name(input.dtype))
    refuse(path + " holds " + describeType(type) + ", but the spec gives " +
           input.name + " the dtype " + opsmith_dtype_name(input.dtype));
}

/// Returns nothing if it overflows.
static std::optional<size_t> countBytes(DLDataType dtype, const Shape &shape) {
  if (std::ranges::count(shape, 0) != 0)
    return 0;
  size_t bytes = dtype.bits / 8;
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      return std::nullopt;
  return bytes;
}

static void swapBytes(DLDataType dtype, char *data, size_t bytes) {
  size_t word = dtype.bits / (dtype.code == kDLComplex ? 16 : 8);
  for (size_t offset = 0; offset < bytes; offset += word)
    std::reverse(data + offset, data + offset + word);
}

static Tensor copyToDense(const DLTensor &tensor) {
  Tensor dense =
      allocateDense(tensor.dtype, {tensor.shape, tensor.shape + tensor.ndim});
  throwOnError(opsmith_tensor_copy(&tensor, dense.get()));
  return dense;
}

Tensor readNpy(const std::string &path, const opsmith_tensor_info &input) {
  std::string file = readFile(path);
  std::string_view elements = file;
  Header header = HeaderReader(path, elements).read();
  checkType(path, header.descr, input);
  if (std::ssize(header.shape) != input.rank)
    refuse(path + " has the shape [" + join(header.shape) +
           "], but the spec gives " + input.name + " the shape [" +
           join(shapeOf(input)) + "]");
  if (countBytes(input.dtype, header.shape) != elements.size())
    refuse(path + " is damaged or cut short: " +
           std::to_string(elements.size()) + " bytes of data do not fit its " +
           "shape [" + join(header.shape) + "]");

  Tensor tensor = allocateDense(input.dtype, header.shape);
  auto *data = static_cast<char *>(tensor->data);
  elements.copy(data, elements.size());
  if (header.descr.starts_with('>'))
    swapBytes(input.dtype, data, elements.size());
  if (!header.fortranOrder || elements.empty())
    return tensor;

  Shape strides;
  int64_t stride = 1;
  for (int64_t extent : header.shape)
    strides.push_back(std::exchange(stride, stride * extent));
  DLTensor columnMajor = *tensor;
  columnMajor.strides = strides.data();
  return copyToDense(columnMajor);
}

void writeNpy(const std::string &path, const DLTensor &tensor) {
  if (tensor.strides) {
    writeNpy(path, *copyToDense(tensor));
    return;
  }
  Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  std::string type = typeString(tensor.dtype);
  char order = tensor.dtype.bits == 8 || type[0] == 'V' ? '|' : '<';
  std::string dict = "{'descr': '" + (order + type) +
                     "', 'fortran_order': False, 'shape': (" + join(shape) +
                     (shape.size() == 1 ? ",), }" : "), }");

  // Spaces and a newline pad the header, so that the data is aligned.
  constexpr size_t alignment = 64, prefixBytes = magic.size() + 4;
  dict.append(alignment - 1 - (prefixBytes + dict.size()) % alignment, ' ');
  dict += '\n';
  std::string versionAndLength{1, 0, static_cast<char>(dict.size() % 256),
                               static_cast<char>(dict.size() / 256)};
  std::string_view elements(static_cast<const char *>(tensor.data),
                            *countBytes(tensor.dtype, shape));
  writeFile(path, {magic, versionAndLength, dict, elements});
}

} // namespace opsmith::command
