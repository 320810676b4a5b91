#include "worker/shrink.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "reference/check.hpp"
#include "sweep/case_folder.hpp"
#include "worker/excerpt.hpp"
#include "worker/job.hpp"

namespace lb::worker {
namespace {

constexpr size_t kLargestExcerpt = 4096;

class Shrinker {
 public:
  Shrinker(harness::Harness& harness, const Variant& variant, const Result& failed, ShrinkOptions options)
      : harness_(&harness), variant_(&variant), failed_(&failed), options_(std::move(options)) {}

  void run(const reference::Posed& whole) {
    smallest_ = {whole, {}};
    if (!is_fatal()) fails(whole);
    const std::vector<Site> near = nearest_sites(whole.problem, smallest_.evidence.voxel, kLargestExcerpt);
    for (size_t count = 1; count < 2 * near.size() && has_time(); count *= 2) {
      const std::vector<Site> sites(
          near.begin(), near.begin() + std::min<ptrdiff_t>(static_cast<ptrdiff_t>(count), std::ssize(near)));
      if (fails(excerpt_of(whole.problem, sites))) {
        drop_needless(whole.problem, sites);
        break;
      }
    }
    write(smallest_);
  }

 private:
  struct Specimen {
    reference::Posed posed;
    harness::Evidence evidence;
  };

  bool is_fatal() const { return failed_->status != Status::wrong; }
  bool has_time() const { return clock_.seconds() < options_.seconds; }

  bool fails(const reference::Posed& posed) {
    if (is_fatal()) write({posed, {}});
    const std::string config = failed_->config.empty() ? kBestConfig : failed_->config;
    if (harness_->measure(posed, *variant_, config, harness::Effort::check_only()).status != Status::wrong)
      return false;
    smallest_ = {posed, harness_->evidence()};
    return true;
  }

  // Tries without runs of sites, the furthest first, in ever shorter runs.
  void drop_needless(const Problem& whole, std::vector<Site> sites) {
    for (ptrdiff_t run = std::ssize(sites) / 2; run > 0; run /= 2) {
      for (ptrdiff_t end = std::ssize(sites); end >= run && has_time(); end -= run) {
        std::vector<Site> fewer = sites;
        fewer.erase(fewer.begin() + end - run, fewer.begin() + end);
        if (!fewer.empty() && fails(excerpt_of(whole, fewer))) sites = std::move(fewer);
      }
    }
  }

  void write(const Specimen& specimen) const {
    const std::optional<Operands>& inputs = specimen.evidence.inputs;
    write_case_folder(
        options_.folder, specimen.posed.problem,
        inputs ? *inputs : reference::make_fill(specimen.posed, reference::Fill::real, {}, options_.seed));
  }

  harness::Harness* harness_;
  const Variant* variant_;
  const Result* failed_;
  ShrinkOptions options_;
  Stopwatch clock_;
  Specimen smallest_;
};

}  // namespace

void save_shrunk_case(harness::Harness& harness, const reference::Posed& whole, const Variant& variant,
                      const Result& failed, const ShrinkOptions& options) {
  Shrinker(harness, variant, failed, options).run(whole);
}

}  // namespace lb::worker
