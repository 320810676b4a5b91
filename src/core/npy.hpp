#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/number_type.hpp"
#include "core/tensor.hpp"

namespace lb {

// A NumPy array of integers, booleans or reals of any width, byte order and axis order.
struct NpyArray {
  NumberType stored;
  Shape shape;
  std::vector<double> values;  // row-major, whatever the file's order
};

// "[27, 4, 8]"
std::string shape_text(const Shape& shape);

// Throws InputError, naming the file and the cause.
NpyArray read_npy(const std::filesystem::path& path);

// NumPy has no bf16, tf32 or e4m3, so these are widened to float32. The file is replaced whole.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
std::string npy_bytes(const Tensor& tensor);

// For readers that take the values in place. A plain array has one field, with no name.
struct NpyLayout {
  struct Field {
    std::string name;
    NumberType type;
    int64_t offset = 0;
    int64_t count = 1;
  };

  std::vector<Field> fields;  // those that hold numbers
  bool structured = false;
  int64_t item_bytes = 0;
  Shape shape;
  bool fortran_order = false;
  std::string_view data;  // checked to hold every item
};

// Throws InputError with the cause alone.
NpyLayout parse_npy(std::string_view bytes);
// From the first bytes of a file of `file_bytes`, so `data` holds only the values among those.
NpyLayout parse_npy_start(std::string_view bytes, int64_t file_bytes);

}  // namespace lb
