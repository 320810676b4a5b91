#include "reference/diagnose.hpp"

#include "core/text.hpp"
#include "reference/cells.hpp"

namespace lb::reference {
namespace {

struct Place {
  std::string words;
  std::optional<Coord> voxel;
};

Place row_place(const SharedRows& rows, int64_t row) {
  if (!rows) return {text("point {}", row)};
  return {text("voxel {} (row {})", coord_text(rows->coords[row]), row), rows->coords[row]};
}

Place place_of(const Posed& posed, Role role, int64_t row, int64_t column) {
  const Problem& problem = posed.problem;
  const Layer& layer = problem.layer;
  const auto within = [](Place place, const std::string& part) {
    place.words += ", " + part;
    return place;
  };
  switch (role) {
    case Role::output:
      return within(row_place(problem.output, row), text("channel {}", column));
    case Role::grad_features:
      return within(row_place(problem.input, row), text("channel {}", column));
    case Role::grad_weights: {
      const int64_t width = layer.channels_out / layer.groups;
      const int64_t group = column / width / (layer.channels_in / layer.groups);
      return {text("{}, input channel {}, output channel {}", tap_text(layer.window, row), column / width,
                   group * width + column % width)};
    }
    case Role::grad_bias:
      return {text("channel {}", row)};
    case Role::output_coords:
      return within(row_place(problem.output, row), text("column {}", column));
    case Role::table:
      return within(row_place(layer.layout == MapLayout::table ? problem.output : problem.input, column),
                    tap_text(layer.window, row));
    case Role::pairs: {
      const Lists<Pair>& pairs = posed.edges->by_tap();
      const int64_t* starts = pairs.starts.get();
      const int64_t tap = std::upper_bound(starts, starts + pairs.count, row) - starts - 1;
      return within(row_place(problem.output, pairs.items[row].output),
                    text("{}, the {} row", tap_text(layer.window, tap), column == 0 ? "input" : "output"));
    }
    default:
      return {text("entry {}", row)};
  }
}

}  // namespace

std::string tap_text(const Window& window, int64_t tap) {
  const Axes position = window.tap_position(static_cast<int>(tap));
  return text("tap {} ({}, {}, {})", tap, position[0], position[1], position[2]);
}

std::vector<double> row_of(const Tensor& tensor, int64_t row) {
  std::vector<double> values(tensor.size() / tensor.shape()[0]);
  tensor.read(row * std::ssize(values), values);
  return values;
}

ExpectedRow::ExpectedRow(const Expected& expected, int64_t row, const Mismatch& mismatch)
    : element_(mismatch.actual.element()),
      bound_(row_bound(expected.summation, row, element_, mismatch.numerics)),
      values_(mismatch.actual.size() / mismatch.actual.shape()[0]) {
  expected.value.read(row * std::ssize(values_), values_);
  if (expected.magnitude) magnitudes_ = expected.magnitude->as<float>() + row * std::ssize(values_);
}

bool ExpectedRow::allows(int64_t column, double value) const {
  if (magnitudes_ == nullptr) return value == round_to(element_, values_[column]);
  return std::fabs(value - values_[column]) <= bound_.at(values_[column], magnitudes_[column]);
}

bool ExpectedRow::allows(std::span<const double> values) const {
  for (int64_t column = 0; column < std::ssize(values); ++column) {
    if (!allows(column, values[column])) return false;
  }
  return true;
}

Verdict diagnose(const Answer& answer, const Mismatch& mismatch) {
  const Expected& expected = answer.outputs.at(mismatch.role);
  const Tensor& actual = mismatch.actual;
  const int64_t width = actual.size() / actual.shape()[0];
  const int64_t row = mismatch.index / width;
  const double got = actual.at(mismatch.index);
  const double wanted = expected.value.at(mismatch.index);
  const Place place = place_of(answer.posed, mismatch.role, row, mismatch.index % width);

  std::string words =
      text("{} at {}: got {:.10g}, expected {:.10g}", name_of(mismatch.role), place.words, got, wanted);
  if (expected.magnitude && std::isfinite(wanted)) {
    const Bound bound = row_bound(expected.summation, row, actual.element(), mismatch.numerics);
    words += text(" within {:.2g}", bound.at(wanted, expected.magnitude->at(mismatch.index)));
  }
  if (std::isnan(got) && !std::isnan(wanted))
    words += "; it was never written, or was computed from unwritten memory";
  if (const std::optional<std::string> explanation = explain(answer, mismatch)) words += "; " + *explanation;
  words += text("; {} of {} elements wrong", mismatch.count, actual.size());
  return {words, place.voxel};
}

}  // namespace lb::reference
