#include "stats/student.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace lb::stats {

double student_critical(double tail, double freedom) {
  return boost::math::quantile(boost::math::complement(boost::math::students_t(freedom), tail));
}

double student_tail(double value, double freedom) {
  return boost::math::cdf(boost::math::complement(boost::math::students_t(freedom), value));
}

}  // namespace lb::stats
