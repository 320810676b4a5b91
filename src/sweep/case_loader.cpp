#include "sweep/case_loader.hpp"

#include "core/error.hpp"
#include "sweep/digest.hpp"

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

}  // namespace

CaseLoader::CaseLoader(const Sweep& sweep, CloudNotes notes)
    : specs_(sweep.clouds), missing_files_(sweep.missing_files), notes_(std::move(notes)) {}

const CloudSpec& CaseLoader::spec_of(const std::string& cloud) const {
  if (const auto missing = missing_files_.find(cloud); missing != missing_files_.end()) {
    throw InputError(missing->second);
  }
  return specs_.at(cloud);
}

SharedRows CaseLoader::rows_of(const std::string& cloud) {
  SharedRows& rows = rows_[cloud];
  if (!rows) rows = identified_by_content(*load_rows(spec_of(cloud), notes_));
  return rows;
}

SharedRows CaseLoader::rows_of(const Level& level) {
  SharedRows rows = rows_of(level.cloud);
  for (const Layer& step : level.steps) rows = poser_.pose(step, {.input = rows}).problem.output;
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

reference::Posed CaseLoader::pose(const Case& one) { return poser_.pose(one.layer, sites_of(one)); }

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

CloudSummary CaseLoader::summary(const std::string& cloud) { return summarise_cloud(*rows_of(cloud)); }

void CaseLoader::forget() {
  poser_.forget();
  rows_.clear();
  points_.clear();
}

}  // namespace lb
