#pragma once

// Student's t distribution. Infinite `freedom` gives the normal distribution.
namespace lb::stats {

// The value that t exceeds with chance `tail`.
double student_critical(double tail, double freedom);
// The chance that t exceeds `value`.
double student_tail(double value, double freedom);

}  // namespace lb::stats
