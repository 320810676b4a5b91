#pragma once

#include <map>
#include <string>

#include "cloud/cloud_spec.hpp"
#include "reference/pose.hpp"
#include "sweep/sweep.hpp"

namespace lb {

// Turns cases into problems. Each cloud is read once, and equal levels get the same Rows object, so that
// their map products are shared. Everything throws InputError for a cloud that cannot be read.
class CaseLoader {
 public:
  // `notes` also hears of rows that lie outside a case's extent.
  explicit CaseLoader(const Sweep& sweep, CloudNotes notes = {});

  reference::Posed pose(const Case& one);
  // Of the coordinates or points that the case is given.
  std::string input_digest(const Case& one);
  CloudSummary summary(const std::string& cloud);

  // Frees the clouds and edges. Problems already posed stay valid, but share no rows with later ones.
  void forget();

 private:
  const CloudSpec& spec_of(const std::string& cloud) const;
  SharedRows rows_of(const std::string& cloud);
  SharedRows rows_of(const Level& level);
  void warn_of_extents(const std::string& cloud);
  reference::Sites sites_of(const Case& one);

  std::map<std::string, CloudSpec> specs_;
  std::map<std::string, std::string> missing_files_;
  CloudNotes notes_;
  std::map<std::string, std::pair<Level, Layer>> first_extents_;  // with the rows that each clips
  reference::Poser poser_;
  std::map<std::string, SharedRows> rows_;
  std::map<std::string, SharedPoints> points_;
};

}  // namespace lb
