#pragma once

#include <optional>
#include <string>

#include "harness/case_data.hpp"
#include "harness/evidence.hpp"
#include "harness/sliding_work.hpp"

namespace lb::harness {

// A plan with one fill in its inputs and that fill's weights packed. Any finding throws WrongAnswer.
class LoadedPlan {
 public:
  // `after_packing` may pack again, to time that; the launches use what it wrote.
  LoadedPlan(Bench& bench, CaseData& data, ReadyPlan& plan, reference::Fill fill, Evidence& evidence,
             const std::function<void()>& after_packing = {});
  LoadedPlan(const LoadedPlan&) = delete;
  LoadedPlan& operator=(const LoadedPlan&) = delete;

  // Each of these compares the outputs with the reference.
  // One launch, as a caller makes it.
  void launch_directly();
  // Replays of a recorded launch, each on other leftovers in the outputs and the workspace.
  void launch_again(int launches);
  // After a launch on other inputs at the same addresses. Needs the real fill, as the next two do.
  void launch_after_decoy(bool spoil_leftovers);
  void launch_back_to_back(int launches);

  // Compares only if the effort asks for audits.
  Timing time(const Effort& effort);
  // Needs the real fill and the bench's meter. Compares nothing.
  Activity activity();
  int launches_per_sample() const { return sliding_ ? sliding_->launches_per_sample() : 1; }

  // The error of the outputs as the latest comparison left them.
  ErrorSummary error();
  // Looks for writes to anything but the outputs and the workspace. Call it last.
  void finish();

 private:
  void record();
  void replay();
  void spoil_part(const Buffer& buffer, std::byte value);
  void compare(const std::string& occasion);
  void check_memory();
  SlidingWork& sliding();

  Bench* bench_;
  CaseData* data_;
  ReadyPlan* plan_;
  FillData* fill_ = nullptr;
  Evidence* evidence_;
  Seal seal_;
  std::function<void()> recorded_, collect_recorded_;
  std::optional<SlidingWork> sliding_;
  std::optional<uint64_t> digest_;  // of the outputs at the latest comparison
};

}  // namespace lb::harness
