#pragma once

#include <string>
#include <vector>

#include "stats/comparison.hpp"

// Which lines a verdict has, for gates and stored runs alike.
namespace lb::stats {

// The least difference between two times that means anything. `step_us` is the timer's, or 0 if unknown.
double timer_floor_us(double step_us, TimingMode timing);

// With no lines yet. Settles the floor, and notes what differs between the sides.
Comparison begin_comparison(Method method, Criteria criteria, const Environment& base,
                            const Environment& candidate);

// A network's replay in the form of a result, so that it is matched and timed as one. A time of 0 is a
// failure.
Result replay_as_result(const std::string& network_id, double replayed_us, bool disturbed = false);

// The lines beside `launch`, for its two passed results, which have one configuration. Memory is judged at
// once; times are left inconclusive. A cost that neither side has gets no line.
std::vector<Judgement> lines_of_config(const Judgement& launch, const Result& base, const Result& candidate,
                                       const Criteria& criteria);

// The time that a line takes from a timed result, or from a replay as one. At least kNoWorkUs.
double line_us(const Result& result, Cost cost);

// Whether the criteria's `only` lets the line count. It hides no wrong result.
bool is_asked_for(const Judgement& line, const Criteria& criteria);
// Throws InputError for a glob of `only` that matches no line.
void require_asked_lines(const Comparison& comparison);

inline constexpr const char* kOtherConfigNote = "maps, packing and memory are not judged";
inline constexpr const char* kDisturbedNote = "disturbed: other work had the device";

// For a network: empty if no launch changed.
std::string changed_launches_note(const std::vector<std::string>& base,
                                  const std::vector<std::string>& candidate);

}  // namespace lb::stats
