#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cloud/file_reading.hpp"
#include "core/npy.hpp"
#include "core/operands.hpp"

namespace lb {

// The .npy files of a case folder, each read on first use. Every error is an InputError that names its file.
class CaseArrays {
 public:
  explicit CaseArrays(std::filesystem::path folder) : folder_(std::move(folder)) {}

  bool has(const std::string& file) const { return std::filesystem::exists(folder_ / file); }
  // Empty if there is no such file.
  Shape shape(const std::string& file);

  // Settles the columns of all arrays of rows: as given, or else as this one shows.
  // Returns a warning where it shows that the batch index comes last, or that it may.
  std::optional<std::string> settle_fields(const std::string& file, const std::optional<FieldPlaces>& given);
  // Rows with those columns, or of (x, y, z) in batch 0. They must be distinct.
  std::vector<Coord> coords(const std::string& file);
  std::vector<Point> positions(const std::string& file);
  // Axes of length 1 may be added or left out. `axes` says what the shape's lengths count.
  std::vector<double> values(const std::string& file, const Shape& shape, const std::string& axes);

  void require_integers(const std::string& file, std::span<const double> values, double low,
                        double high) const;
  [[noreturn]] void fail(const std::string& file, const std::string& cause) const;

  // The folder's .npy files whose values nobody took.
  std::vector<std::string> unused() const;

 private:
  NpyArray& array(const std::string& file);
  NpyArray take(const std::string& file);

  std::filesystem::path folder_;
  FieldPlaces fields_ = kBatchFirst;
  std::map<std::string, NpyArray> read_;
  std::set<std::string> taken_;
};

}  // namespace lb
