#pragma once

#include "history/folder.hpp"
#include "history/trend.hpp"

namespace lb::history {

struct Point {
  const Run* run = nullptr;
  const Reading* reading = nullptr;
};

// One cost of one result or network, on one device and input. A cost of a configuration has a series for
// each.
struct Series {
  Cost cost = Cost::time_us;
  std::shared_ptr<const std::vector<Point>> points;  // costs that the same runs tell share them
  bool has_other_inputs = false;                     // its id has a series on another input
  Trend trend;

  const Point& at(size_t index) const { return (*points)[index]; }
  const Subject& subject(size_t index = 0) const { return *at(index).reading->subject; }
  std::string id() const { return line_id(subject().id, cost); }
  std::vector<double> values() const;
};

struct Finding {
  const Series* series = nullptr;
  Move move;

  const Run& from() const { return *series->at(move.from).run; }
  const Run& to() const { return *series->at(move.to).run; }
};

// Results and networks whose times were not used.
struct LeftOut {
  int64_t disturbed = 0, unchecked = 0, failed = 0;
};

struct Query {
  std::vector<std::string> filters;  // globs, of which a line's, result's or case's id must match one
  double min_effect = Thresholds().min_effect;
};

// Its parts point to each other, so it is never copied.
struct History {
  History(Folder read, const Query& query);
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  Folder folder;
  double min_effect;
  LeftOut left_out;
  std::vector<Series> series;            // none that is always 0
  std::vector<Finding> changes, drifts;  // the latest first, and within a run the largest
};

}  // namespace lb::history
