#include "kernels/map/build_order.hpp"

#include <set>
#include <stdexcept>

#include "kernels/map/cache.hpp"

namespace latticebench::kernels {
namespace {

bool are_same(const Rows& left, const Rows& right) {
  return (left.coords != nullptr && left.coords == right.coords) || (left.id != 0 && left.id == right.id);
}

bool needs(const Part& part, const std::shared_ptr<const MapPart>& earlier) {
  const auto is_found = [&](const Rows& rows) { return are_same(rows, part_of(earlier).found_rows); };
  return std::ranges::count(part.sources, earlier) > 0 || std::ranges::any_of(part.given_rows, is_found);
}

// For each job, those that have ended when it has, itself included.
class Ancestry {
 public:
  // The fewest of `wanted`, in descending order, that with `ended` imply them all. Adds those to `ended`.
  std::vector<int> to_await(const std::vector<int>& wanted, std::set<int>& ended) const {
    std::vector<int> awaited;
    for (auto job = wanted.rbegin(); job != wanted.rend(); ++job) {
      if (ended.contains(*job)) continue;
      awaited.push_back(*job);
      ended.insert(ended_[*job].begin(), ended_[*job].end());
    }
    return awaited;
  }

  const std::set<int>& of(int job) const { return ended_[job]; }
  void add(std::set<int> ended) {
    ended.insert(static_cast<int>(ended_.size()));
    ended_.push_back(std::move(ended));
  }

 private:
  std::vector<std::set<int>> ended_;
};

}  // namespace

BuildOrder::BuildOrder(const std::vector<Map>& maps, int most_lanes) {
  Ancestry ancestry;
  std::vector<int> last_jobs;  // by lane
  const auto jobs_where = [&](const auto& is_wanted) {
    std::vector<int> wanted;
    for (int job = 0; job < std::ssize(jobs); ++job) {
      if (is_wanted(jobs[job].part)) wanted.push_back(job);
    }
    return wanted;
  };
  const auto add_job = [&](const std::shared_ptr<const MapPart>& part) {
    if (!part->build)
      throw std::invalid_argument("a map that was built in lent memory cannot be built again");
    const std::vector<int> needed =
        jobs_where([&](const auto& earlier) { return needs(part_of(part), earlier); });
    // Best is a lane that it has to wait for anyway, then a new one, then the one with the oldest last job.
    auto lane = std::ranges::find_first_of(last_jobs, needed);
    if (lane == last_jobs.end()) {
      lane = std::ssize(last_jobs) < most_lanes ? last_jobs.insert(lane, -1)
                                                : std::ranges::min_element(last_jobs);
    }
    std::set<int> ended = *lane < 0 ? std::set<int>{} : ancestry.of(*lane);
    *lane = static_cast<int>(jobs.size());
    jobs.push_back({part, static_cast<int>(lane - last_jobs.begin()), ancestry.to_await(needed, ended)});
    ancestry.add(std::move(ended));
  };

  std::set<int> ended;
  for (const Map& map : maps) {
    for (const auto& part : map) {
      if (std::ranges::count(jobs, part, &Job::part) == 0) add_job(part);
    }
    const std::vector<int> own =
        jobs_where([&](const auto& part) { return std::ranges::count(map, part) > 0; });
    awaited_by_map.push_back(ancestry.to_await(own, ended));
  }
  lanes = static_cast<int>(last_jobs.size());
}

}  // namespace latticebench::kernels
