#pragma once

#include "cloud/format/las/las_header.hpp"
#include "cloud/format/las/laszip.hpp"

// A writer fills in the header's point count last, and some never do. These give the count that the data
// bears out, which is no less than the header's, or refuse data that shows more points but not how many.
namespace lb::format {

// `records` runs from the first point to LasHeader::records_end.
int64_t count_las_points(std::string_view records, const LasHeader& header);
// Of a whole compressed file. Also refuses one that is cut off, which LASzip would decode up to the cut.
int64_t count_laz_points(std::string_view bytes, const LasHeader& header);
// The point formats before 6 do not say how full their last chunk is. Refuses points that fall short of the
// header's bounds if those decoded after them make the bounds good, as noise does not.
void check_last_laz_chunk(const LazIntegers& decoded, const LasHeader& header);

}  // namespace lb::format
