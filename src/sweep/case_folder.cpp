#include "sweep/case_folder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cloud/tensor_stride.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "reference/cells.hpp"
#include "reference/parallel.hpp"
#include "sweep/case_arrays.hpp"
#include "sweep/extent_warning.hpp"
#include "sweep/layer_file.hpp"
#include "sweep/layer_keys.hpp"

namespace lb {
namespace {

constexpr const char* kCoords = "coords.npy";
constexpr const char* kTarget = "target.npy";
constexpr const char* kPoints = "points.npy";
constexpr const char* kBatch = "batch.npy";
constexpr const char* kRowOrder = "expected_coords.npy";

std::vector<std::string> array_file_names() {
  std::vector<std::string> files{kCoords, kTarget, kPoints, kBatch};
  for (int role = 0; role < kRoleCount; ++role) files.push_back(case_file_name(static_cast<Role>(role)));
  return files;
}

bool takes_target(const Layer& layer) {
  return layer.has_kernel_map() && (layer.support == Support::target || layer.support == Support::inverse);
}

bool has_output_rows(Role role) {
  return role == Role::output || role == Role::grad_output || role == Role::saved_output ||
         role == Role::residual;
}

std::string axes_of(const OperandSpec& operand) {
  if (has_output_rows(operand.role)) return "output rows, out";
  switch (operand.role) {
    case Role::features:
    case Role::grad_features:
      return "input rows, in";
    case Role::weights:
    case Role::grad_weights:
      return operand.shape.size() == 3 ? "taps, in, out" : "taps, groups, in/groups, out/groups";
    case Role::scales:
    case Role::offsets:
      return "taps, weight groups, out";
    case Role::table:
      return "taps, rows";
    case Role::pair_starts:
      return "taps + 1";
    default:
      return operand.role == Role::pairs ? "edges, 2" : "out";
  }
}

LayerHints hints_from(CaseArrays& arrays) {
  const auto clamped = [](int64_t count) { return static_cast<int>(std::min<int64_t>(count, INT32_MAX)); };
  const auto columns = [&](Role role) -> std::optional<int> {
    const Shape shape = arrays.shape(case_file_name(role));
    if (shape.empty()) return std::nullopt;
    return shape.size() == 1 ? 1 : clamped(shape.back());
  };
  const auto has = [&](Role role) { return arrays.has(case_file_name(role)); };
  LayerHints hints{.channels_in = columns(Role::features),
                   .channels_out = columns(Role::weights),
                   .bias = has(Role::bias),
                   .target = arrays.has(kTarget),
                   .scale_shift = has(Role::channel_scale) || has(Role::channel_shift),
                   .residual = has(Role::residual)};
  const Shape weights = arrays.shape(case_file_name(Role::weights));
  const int64_t groups = weights.size() == 4 ? weights[1] : 1;
  if (weights.size() == 4) hints.channels_out = clamped(groups * weights[3]);
  if (!hints.channels_in && weights.size() > 1) hints.channels_in = clamped(groups * weights.rbegin()[1]);
  if (!hints.channels_out && !hints.channels_in) hints.channels_in = columns(Role::grad_output);
  if (!hints.channels_out) hints.channels_out = columns(Role::grad_output);
  return hints;
}

Points read_points(CaseArrays& arrays, const LayerFile& file) {
  if (!file.voxel) arrays.fail(kLayerFile, text(R"({} needs the key "voxel")", name_of(file.layer.op)));
  Points points{.positions = arrays.positions(kPoints), .voxel = *file.voxel, .origin = file.origin};
  points.batch.resize(points.positions.size());
  if (arrays.has(kBatch)) {
    const std::vector<double> batch = arrays.values(kBatch, {points.size()}, "points");
    arrays.require_integers(kBatch, batch, 0, limits::kBatches - 1);
    points.batch.assign(batch.begin(), batch.end());
  }
  return points;
}

reference::Sites read_sites(CaseArrays& arrays, const LayerFile& file) {
  const Layer& layer = file.layer;
  if (takes_target(layer) && !arrays.has(kTarget)) {
    arrays.fail(kTarget, text("missing; support {} takes its output rows from it", name_of(layer.support)));
  }
  std::vector<Coord> input = layer.op == Op::voxelize ? std::vector<Coord>{} : arrays.coords(kCoords);
  std::vector<Coord> target = takes_target(layer) ? arrays.coords(kTarget) : std::vector<Coord>{};
  Points points =
      layer.op == Op::voxelize || layer.op == Op::devoxelize ? read_points(arrays, file) : Points{};
  int last = 0;
  for (const Coord& coord : input) last = std::max(last, coord.batch);
  for (const Coord& coord : target) last = std::max(last, coord.batch);
  for (const int32_t batch : points.batch) last = std::max(last, batch);
  const int batches = file.batches.value_or(last + 1);
  if (batches <= last) arrays.fail(kLayerFile, text("batches is {}, but a batch index is {}", batches, last));
  points.batches = batches;
  return {make_rows(std::move(input), batches), make_rows(std::move(target), batches),
          std::make_shared<const Points>(std::move(points))};
}

// For each output row, its place in the caller's arrays.
std::vector<int64_t> read_row_order(CaseArrays& arrays, const Problem& problem) {
  std::vector<int64_t> places(problem.rows_out());
  std::iota(places.begin(), places.end(), 0);
  if (!problem.output || !arrays.has(kRowOrder)) return places;
  const Rows given{arrays.coords(kRowOrder)};
  const auto find_all = [](const Rows& sought, const Rows& within, const char* complaint) {
    const reference::RowIndex index(within);
    std::vector<int64_t> found;
    for (const Coord& coord : sought.coords) {
      found.push_back(index.find(coord.batch, reference::cell_of(coord)));
      if (found.back() < 0)
        throw WrongAnswer(text("{} {} {}", kRowOrder, complaint, reference::coord_text(coord)));
    }
    return found;
  };
  find_all(given, *problem.output, "has a row that the layer does not output:");
  return find_all(*problem.output, given, "lacks the output row");
}

class OperandReader {
 public:
  OperandReader(CaseArrays& arrays, const Problem& problem)
      : arrays_(&arrays), layer_(problem.layer), places_(read_row_order(arrays, problem)) {}

  // Leaves out an operand that has no file.
  void read(const OperandSpec& operand, Operands& operands) const {
    const std::string file = case_file_name(operand.role);
    if (operands.contains(operand.role) || operand.role == Role::output_coords || !arrays_->has(file)) return;
    const std::vector<double> values = arrays_->values(file, operand.shape, axes_of(operand));
    check_range(operand, file, values);
    const int64_t width = operand.shape.back();
    operands[operand.role] = reference::tabulate(operand.element, operand.shape, [&](int64_t i) {
      return values[has_output_rows(operand.role) ? places_[i / width] * width + i % width : i];
    });
  }

 private:
  void check_range(const OperandSpec& operand, const std::string& file,
                   std::span<const double> values) const {
    if (operand.element == Element::i32) return arrays_->require_integers(file, values, -1, INT32_MAX);
    if (operand.element == Element::i8) {
      const int half = layer_.weights == Quantisation::i8 ? 128 : 8;
      return arrays_->require_integers(file, values, -half, half - 1);
    }
    if (operand.role >= Role::output) return;  // a wrong output gets a verdict, not an error
    for (const double value : values) {
      if (std::isfinite(value) && !std::isfinite(round_to(operand.element, value))) {
        arrays_->fail(file, text("{} is too large for {}", value, name_of(layer_.dtype)));
      }
    }
  }

  CaseArrays* arrays_;
  Layer layer_;
  std::vector<int64_t> places_;
};

std::string unused_note(const std::string& file) {
  const std::vector<std::string> known = array_file_names();
  if (std::ranges::count(known, file) > 0) return text("{} is ignored: this layer does not use it", file);
  const std::optional<std::string> nearest = nearest_name(file, known);
  return text("{} is ignored{}", file, nearest ? text("; did you mean {}?", *nearest) : "");
}

std::string why_not_judged(const Problem& problem) {
  std::vector<std::string> files;
  for (const Problem& pass : in_every_pass(problem)) {
    for (const OperandSpec& output : outputs_of(pass)) files.push_back(case_file_name(output.role));
  }
  if (problem.output && std::ranges::count(files, kRowOrder) == 0) files.emplace_back(kRowOrder);
  return text("cannot be judged; this layer's outputs are read from {}", join(files, ", "));
}

void warn_of_rows(const Problem& problem, std::vector<std::string>& notes) {
  if (!problem.input || !problem.layer.has_kernel_map()) return;
  const Window& window = problem.layer.window;
  if (const auto stride = common_stride(problem.input->coords);
      stride && window.taps() > 1 && window.dilation == Axes{1, 1, 1}) {
    notes.push_back(text("{}: {}. Divide them by it", kCoords, stride_remark(*stride)));
  }
  if (const auto warning = extent_warning(problem.layer, *problem.input)) notes.push_back(*warning);
}

Tensor coords_tensor(const Rows& rows) {
  Tensor tensor(Element::i32, {rows.size(), 4});
  std::ranges::copy(rows.coords, tensor.as<Coord>());
  return tensor;
}

void write_points(const std::filesystem::path& folder, const Points& points) {
  Tensor positions(Element::f64, {points.size(), 3});
  std::ranges::copy(points.positions, positions.as<Point>());
  write_npy(folder / kPoints, positions);
  Tensor batch(Element::i32, {points.size()});
  std::ranges::copy(points.batch, batch.as<int32_t>());
  write_npy(folder / kBatch, batch);
}

}  // namespace

std::vector<Problem> in_every_pass(const Problem& problem) {
  std::vector<Problem> all;
  const Pass first = problem.layer.is_backward() ? Pass::forward : problem.layer.pass;
  for (const Pass pass : {first, Pass::dgrad, Pass::wgrad}) {
    Problem one = problem;
    one.layer.pass = pass;
    if (!why_impossible(one.layer)) all.push_back(one);
  }
  return all;
}

std::string case_file_name(Role role) {
  if (role == Role::grad_output) return "grad.npy";
  if (role == Role::output) return "expected.npy";
  if (role == Role::output_coords) return kRowOrder;
  return (role > Role::output ? "expected_" : "") + name_of(role) + ".npy";
}

CaseFolder read_case_folder(const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder)) {
    throw InputError(
        text("{}: not a folder; a case is a folder with {} and its arrays", folder.string(), kLayerFile));
  }
  CaseArrays arrays(folder);
  const LayerFile file = load_layer_file(folder / kLayerFile, hints_from(arrays));
  Layer backward = file.layer;
  backward.pass = Pass::dgrad;
  if (const auto cause = why_impossible(backward); cause && arrays.has(case_file_name(Role::grad_output))) {
    arrays.fail(case_file_name(Role::grad_output), *cause);
  }
  // A folder that counts its `batches`, as those of write_case_folder do, has the batch index in its place.
  const auto warning =
      arrays.settle_fields(kCoords, file.batches && !file.fields ? kBatchFirst : file.fields);
  CaseFolder found{reference::Poser().pose(file.layer, read_sites(arrays, file))};
  if (warning) found.notes.push_back(*warning);
  warn_of_rows(found.posed.problem, found.notes);
  const OperandReader reader(arrays, found.posed.problem);
  for (const Problem& problem : in_every_pass(found.posed.problem)) {
    for (const OperandSpec& input : inputs_of(problem)) reader.read(input, found.inputs);
    for (const OperandSpec& output : outputs_of(problem)) reader.read(output, found.expected);
  }
  for (const std::string& unused : arrays.unused()) {
    if (lower_case(unused).starts_with("expected")) arrays.fail(unused, why_not_judged(found.posed.problem));
    found.notes.push_back(unused_note(unused));
  }
  found.has_row_order = arrays.has(kRowOrder);
  return found;
}

void write_case_folder(const std::filesystem::path& folder, const Problem& problem, const Operands& inputs) {
  // layer.json goes first and comes last, so a folder that has one is whole.
  std::filesystem::remove(folder / kLayerFile);
  for (const std::string& file : array_file_names()) std::filesystem::remove(folder / file);
  LayerFile file{.layer = problem.layer, .batches = problem.input ? problem.input->batches : 1};
  if (problem.input) write_npy(folder / kCoords, coords_tensor(*problem.input));
  if (takes_target(problem.layer)) {
    write_npy(folder / kTarget, coords_tensor(*problem.output));
    file.batches = std::max(*file.batches, problem.output->batches);
  }
  if (problem.points) {
    write_points(folder, *problem.points);
    file = {problem.layer, problem.points->voxel, problem.points->origin,
            std::max(*file.batches, problem.points->batches)};
  }
  for (const auto& [role, tensor] : inputs) write_npy(folder / case_file_name(role), tensor);
  replace_file(folder / kLayerFile, layer_file_text(file));
}

std::string output_file_name(Role role) {
  if (role == Role::output_coords) return kCoords;
  return name_of(role == Role::output ? Role::features : role) + ".npy";
}

std::vector<std::string> write_output_folder(const std::filesystem::path& folder, const Problem& problem,
                                             const Operands& outputs) {
  std::map<std::string, Tensor> files;
  if (problem.output) files[kCoords] = coords_tensor(*problem.output);
  for (const auto& [role, tensor] : outputs) {
    files[output_file_name(role)] =
        tensor.element() == Element::i32 ? tensor : reference::converted(tensor, Element::f32);
  }
  std::vector<std::string> names;
  for (const auto& [file, tensor] : files) {
    write_npy(folder / file, tensor);
    names.push_back(file);
  }
  return names;
}

}  // namespace lb
