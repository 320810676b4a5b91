#pragma once

#include "core/stopwatch.hpp"

namespace lb::harness {

// Time for launches beyond those that every check has: two seconds, and a twentieth of the run so far. A
// small sweep never uses it up. On a large one those launches would take several times as long as all the
// rest.
class SpareTime {
 public:
  bool is_left() const { return spent_ < 2 + age_.seconds() / 20; }

  template <class Action>
  void spend(const Action& action) {
    const double before = spent_;
    const Stopwatch elapsed;
    action();
    spent_ = before + elapsed.seconds();  // what `action` spent itself is not counted twice
  }

 private:
  Stopwatch age_;
  double spent_ = 0;
};

}  // namespace lb::harness
