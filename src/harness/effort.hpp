#pragma once

namespace lb::harness {

// How much is done for one result.
struct Effort {
  bool check = true;  // against the reference; guard bands and inputs are always looked at
  bool time = true;
  bool costs = true;          // with `time`: also pack_us, schedule_us and executed FLOP
  int min_samples = 5;        // taken whatever they cost
  double max_seconds = 0.03;  // sampling stops here even if the median has not settled

  bool once = false;  // without `time`: a single launch, on the real fill
  bool floor = true;  // with `costs`; the first floor has the device's ceilings measured
  // With `check`: each configuration's compared launches. A fault of one launch in ten survives 0.9^48 =
  // 0.6%.
  int launches = 48;
  bool audit = true;  // with `time`: outputs of the timing's own launches are compared, even without `check`
  bool retakes = true;  // with `time`: samples that other work disturbed are taken again

  // About a millisecond of a short kernel, unchecked: enough to rank candidates.
  static Effort brief() {
    return {.check = false, .costs = false, .min_samples = 3, .max_seconds = 0.001, .audit = false};
  }
  static Effort check_only() { return {.time = false}; }
  static Effort time_only() { return {.check = false, .costs = false}; }
  // One sample, whose time nobody needs.
  static Effort rehearsal() {
    return {.check = false, .costs = false, .min_samples = 1, .max_seconds = 0, .retakes = false};
  }
};

}  // namespace lb::harness
