#include "sweep/case_loader.hpp"

#include <algorithm>
#include <set>

#include "cloud/source_file.hpp"
#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "sweep/case_id.hpp"
#include "sweep/extent_warning.hpp"

namespace lb {
namespace {

// So that a map product has the same key in every worker process.
SharedRows identified_by_content(Rows rows) {
  Digest digest;
  digest.add(rows.coords);
  digest.add_word(rows.batches);
  rows.id = digest.bits();
  return std::make_shared<const Rows>(std::move(rows));
}

// Any kernel would pass on this layer, and on all that follow it.
void refuse_lost_rows(const Problem& problem, const Level& input) {
  const Layer& layer = problem.layer;
  if (!layer.generates_rows() || problem.rows_in() == 0 || problem.rows_out() > 0) return;
  throw InputError(text(
      "the layer {} leaves none of the {} rows of {}: {}", geometry_label(layer), problem.rows_in(),
      level_label(input),
      layer.window.extent ? "no window within its `extent` holds one" : "its stride steps over them all"));
}

}  // namespace

CaseLoader::CaseLoader(const Sweep& sweep, CloudNotes notes)
    : specs_(sweep.clouds), missing_files_(sweep.missing_files), notes_(std::move(notes)) {
  if (!notes_) return;
  for (const Case& one : sweep.cases) {
    std::vector<Layer> layers = one.input.steps;
    layers.push_back(one.layer);
    // Only the first, since it clips the rows that later ones get.
    const auto first = std::ranges::find_if(layers, clips_rows);
    if (first == layers.end()) continue;
    const Level level{one.input.cloud, {layers.begin(), first}};
    first_extents_.try_emplace(level_label(level) + ' ' + geometry_label(*first), level, *first);
  }
}

void CaseLoader::warn_of_extents(const std::string& cloud) {
  std::set<std::string> warnings;
  for (const auto& [key, use] : first_extents_) {
    const auto& [level, layer] = use;
    if (level.cloud != cloud) continue;
    if (const auto warning = extent_warning(layer, *rows_of(level)))
      warnings.insert(text("warning: {}: {}", level_label(level), *warning));
  }
  for (const std::string& warning : warnings) notes_(warning);
}

const CloudSpec& CaseLoader::spec_of(const std::string& cloud) const {
  if (const auto missing = missing_files_.find(cloud); missing != missing_files_.end()) {
    throw InputError(missing->second);
  }
  return specs_.at(cloud);
}

SharedRows CaseLoader::rows_of(const std::string& cloud) {
  SharedRows& rows = rows_[cloud];
  if (rows) return rows;
  rows = identified_by_content(*load_rows(spec_of(cloud), notes_));
  warn_of_extents(cloud);
  return rows;
}

SharedRows CaseLoader::rows_of(const Level& level) {
  SharedRows rows = rows_of(level.cloud);
  Level reached{level.cloud};
  for (const Layer& step : level.steps) {
    const Problem problem = poser_.pose(step, {.input = rows}).problem;
    refuse_lost_rows(problem, reached);
    reached.steps.push_back(step);
    rows = problem.output;
  }
  return rows;
}

reference::Sites CaseLoader::sites_of(const Case& one) {
  reference::Sites sites;
  if (one.layer.op != Op::voxelize) sites.input = rows_of(one.input);
  if (one.target) sites.target = rows_of(*one.target);
  if (one.layer.op == Op::voxelize || one.layer.op == Op::devoxelize) {
    SharedPoints& points = points_[one.cloud];
    if (!points) points = load_points(spec_of(one.cloud), notes_);
    sites.points = points;
  }
  return sites;
}

reference::Posed CaseLoader::pose(const Case& one) {
  reference::Posed posed = poser_.pose(one.layer, sites_of(one));
  refuse_lost_rows(posed.problem, one.input);
  return posed;
}

std::string CaseLoader::input_digest(const Case& one) {
  const reference::Sites sites = sites_of(one);
  Digest digest;
  for (const SharedRows& rows : {sites.input, sites.target}) {
    if (rows) digest.add_word(rows->id);
  }
  if (sites.points) {
    digest.add(sites.points->positions);
    digest.add(sites.points->batch);
    digest.add(std::vector{sites.points->voxel, sites.points->origin});
  }
  return digest.hex();
}

CloudSummary CaseLoader::summary(const std::string& cloud) {
  CloudSummary found = summarise_cloud(*rows_of(cloud));
  for (const std::filesystem::path& file : spec_of(cloud).files) found.files.push_back(source_file(file));
  return found;
}

void CaseLoader::forget() {
  poser_.forget();
  rows_.clear();
  points_.clear();
}

}  // namespace lb
