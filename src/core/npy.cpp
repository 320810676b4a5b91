#include "core/npy.hpp"

#include <cctype>
#include <charconv>
#include <optional>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kNpyBytes = int64_t{1} << 40;

// Saturates, so that a lying header cannot overflow a size.
int64_t capped_product(int64_t a, int64_t b) { return b != 0 && a > kNpyBytes / b ? kNpyBytes : a * b; }

int64_t capped_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t length : shape) count = capped_product(count, length);
  return count;
}

// The header is a Python dictionary literal.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view header) : rest_(header) {}

  NpyLayout parse() {
    bool has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        description();
      } else if (key == "shape") {
        layout_.shape = tuple();
        has_shape = true;
      } else if (key == "fortran_order") {
        layout_.fortran_order = accept("True");
        if (!layout_.fortran_order) expect("False");
      } else {
        damaged();
      }
      accept(",");
    }
    if (!has_shape) damaged();
    if (layout_.fields.empty()) throw InputError("the array holds no integers or reals of up to 64 bits");
    return layout_;
  }

 private:
  [[noreturn]] static void damaged() { throw InputError("the .npy header is damaged"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) damaged();
    const std::string_view inside = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  Shape tuple() {
    Shape lengths;
    expect("(");
    while (!accept(")")) {
      int64_t length = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), length);
      if (error != std::errc() || length < 0 || length > kNpyBytes) damaged();
      rest_.remove_prefix(end - rest_.data());
      lengths.push_back(length);
      accept("L");
      accept(",");
    }
    return lengths;
  }

  void description() {
    layout_.structured = accept("[");
    if (!layout_.structured) return add_field("", quoted(), 1);
    while (!accept("]")) {
      expect("(");
      const std::string_view name = quoted();
      expect(",");
      if (accept("[")) throw InputError("the array has nested fields; save flat ones");
      const std::string_view code = quoted();
      add_field(name, code, accept(",") ? capped_count(tuple()) : 1);
      expect(")");
      accept(",");
    }
  }

  // A code such as "<f4": byte order, kind and size.
  void add_field(std::string_view name, std::string_view code, int64_t count) {
    if (code.size() >= 2 && code[1] == 'O') {
      throw InputError("the array holds pickled Python objects; save an array of numbers");
    }
    int size = 0;
    if (code.size() < 3) damaged();
    std::from_chars(code.data() + 2, code.data() + code.size(), size);
    if (size < 0) damaged();
    NumberType type{NumberType::Kind::unsigned_integer, size, code[0] == '>'};
    if (code[1] == 'i') type.kind = NumberType::Kind::signed_integer;
    if (code[1] == 'f') type.kind = NumberType::Kind::real;
    if (std::string_view("biuf").find(code[1]) != std::string_view::npos && type.is_valid() && count > 0) {
      layout_.fields.push_back({std::string(name), type, layout_.item_bytes, count});
    }
    layout_.item_bytes += capped_product(code[1] == 'U' ? int64_t{4} * size : size, count);
    if (layout_.item_bytes >= kNpyBytes) damaged();
  }

  std::string_view rest_;
  NpyLayout layout_;
};

// Where a column-major file keeps the value with this row-major index.
int64_t fortran_index(const Shape& shape, int64_t index) {
  int64_t place = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    place = place * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return place;
}

std::optional<std::string_view> npy_type_code(Element element) {
  if (element == Element::f16) return "<f2";
  if (element == Element::f32 || element == Element::tf32) return "<f4";
  if (element == Element::f64) return "<f8";
  if (element == Element::i8) return "|i1";
  if (element == Element::i32) return "<i4";
  return std::nullopt;
}

}  // namespace

std::string shape_text(const Shape& shape) {
  std::vector<std::string> lengths;
  for (const int64_t length : shape) lengths.push_back(std::to_string(length));
  return "[" + join(lengths, ", ") + "]";
}

NpyLayout parse_npy(std::string_view bytes) { return parse_npy_start(bytes, std::ssize(bytes)); }

NpyLayout parse_npy_start(std::string_view bytes, int64_t file_bytes) {
  const int64_t unseen = file_bytes - std::ssize(bytes);
  if (bytes.starts_with("PK")) throw InputError("this is a zip archive; save one array with numpy.save");
  if (!bytes.starts_with(kNpyMagic)) throw InputError("not a NumPy .npy file");
  const char* const cut_off = "the file is cut off inside its header";
  if (bytes.size() < 12) throw InputError(cut_off);
  const int version = static_cast<unsigned char>(bytes[6]);
  if (version < 1 || version > 3) throw InputError(text(".npy version {} is not one of 1 to 3", version));
  const NumberType length_type{NumberType::Kind::unsigned_integer, version == 1 ? 2 : 4};
  const auto length = static_cast<size_t>(length_type.read(&bytes[8]));
  bytes.remove_prefix(8 + length_type.bytes);
  if (length > bytes.size()) throw InputError(cut_off);

  NpyLayout layout = NpyHeaderParser(bytes.substr(0, length)).parse();
  layout.data = bytes.substr(length);
  const int64_t promised = capped_product(capped_count(layout.shape), layout.item_bytes);
  if (const int64_t present = std::ssize(layout.data) + unseen; promised > present) {
    throw InputError(text("the file is cut off: its header promises {}{} bytes of values, but {} follow",
                          promised == kNpyBytes ? "at least " : "", promised, present));
  }
  return layout;
}

NpyArray read_npy(const std::filesystem::path& path) {
  const std::string bytes = read_file(path, kNpyBytes);
  return blaming(path, [&] {
    const NpyLayout layout = parse_npy(bytes);
    if (layout.structured) throw InputError("the array has named fields; save a plain one");
    NpyArray array{layout.fields[0].type, layout.shape, std::vector<double>(capped_count(layout.shape))};
    for (int64_t i = 0; i < std::ssize(array.values); ++i) {
      const int64_t place = layout.fortran_order ? fortran_index(layout.shape, i) : i;
      array.values[i] = array.stored.read(layout.data.data() + place * layout.item_bytes);
    }
    return array;
  });
}

std::string npy_bytes(const Tensor& tensor) {
  const std::optional<std::string_view> code = npy_type_code(tensor.element());
  const Tensor stored = code ? tensor : Tensor::from_values(Element::f32, tensor.shape(), tensor.values());
  std::string lengths;
  for (const int64_t length : tensor.shape()) lengths += text("{}, ", length);
  std::string header =
      text("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", code.value_or("<f4"), lengths);
  // The values start at a multiple of 64 bytes, after 10 bytes of magic, version and length.
  header.append(63 - (10 + header.size()) % 64, ' ').push_back('\n');

  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 255), static_cast<char>(header.size() >> 8)};
  bytes += header;
  if (stored.size() > 0) bytes.append(stored.as<char>(), stored.bytes());
  return bytes;
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  replace_file(path, npy_bytes(tensor));
}

}  // namespace lb
