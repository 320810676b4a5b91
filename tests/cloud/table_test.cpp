#include <cmath>

#include "cloud/samples.hpp"

namespace lb::test {

TEST_CASE("a table reads the same however it was saved") {
  const Positions expected{{1234.5, -2.25, 3}, {4, 5648349.895035, 0.125}};
  for (const char* table : {
           "1234.5 -2.25 3\n4 5648349.895035 0.125\n",
           "  1234.5\t\t-2.25  3 255 0 0\r4\t5648349.895035 .125 0 0 0",
           "1234.5, -2.25, 3,\r\n\r\n,,\r\n4, 5648349.895035, 0.125,\r\n",
           "\xEF\xBB\xBF\"X\",\"Y\",\"Z\"\n\"1234.5\",\"-2.25\",\"3\"\n4,5648349.895035,0.125\n",
           "Survey of 2 May 2024,,,\n,,,\nid,Z (m),x [m],Y\np1,3,1234.5,-2.25\np2,0.125,4,5648349.895035\n",
           "sep=;\nx;y;z\nm;m;m\n1.234,5;-2,25;3\n4;5 648 349,895035;0,125\n",
           "1234,5 -2,25 3\n4 5648349,895035 0,125\n",
           "x,y,z\n\"1234,5\",\"-2,25\",3\n4,\"5648349,895035\",\"0,125\"\n",
           "x,y,z\n\"1,234.5\",-2.25,3\nx,y,z\n4,\"5,648,349.895035\",0.125\n",
           "+1.2345E+03|\u22122.25|0.3D1\n4|5648349.895035|125e-3\n",
           "# from a scanner\n# z y x\n3,-2.25,1234.5\n# a pause\n0.125,5648349.895035,4\n",
           "//Y X Z R\n2\n-2.25 1234.5 3 9\n5648349.895035 4 0.125 9\n",
           ",x,y,z\n0,1234.5,-2.25,3\n1,4,5648349.895035,0.125\n",
           "id\tNorthing\tEasting\tElevation\n\t-2.25\t1234.5\t3\n\"a\n\"\"b\"\"\"\t5648349.895035\t4\t.125",
       }) {
    CAPTURE(table);
    CHECK(points_of("a.txt", table) == expected);
  }
  CHECK(points_of("a.txt", little<char16_t>({0xFEFF, '1', '\t', '2', '\t', '3'})) == Positions{{1, 2, 3}});
  CHECK(points_of("a.csv", "1,125;2,250;3,375\n") == Positions{{1.125, 2.25, 3.375}});
  CHECK(points_of("a.csv", "x,y,z\n").empty());
  CHECK(points_of("a.xyz", "").empty());
}

TEST_CASE("a missing value makes a non-finite point") {
  const Positions points = points_of("a.csv", "x,y,z\n1,,3\nNA,2,3\n1,2,\n");
  REQUIRE(points.size() == 3);
  CHECK((std::isnan(points[0][1]) && std::isnan(points[1][0]) && std::isnan(points[2][2])));
}

TEST_CASE("a table that may have lost points is read with a note") {
  CHECK(read_sample("a.csv", "x,y,z\n1,2,3\n").note.empty());
  CHECK(contains(read_sample("a.csv", "x,y,z\n1,2,3.1").note, "may be cut off"));
  CHECK(contains(read_sample("a.csv", "x,y,z\n1,2,\n1,2,3\n").note, "give no voxel"));
}

TEST_CASE("a damaged or ambiguous table is refused, never guessed at") {
  check_refused("a.csv", "1,two,3\n4,5,6\n", "line 1: y is \"two\"");
  check_refused("a.csv", "x,y,z\n1,2,3\n#DIV/0!,5,6\n", "line 3: x is \"#DIV/0!\"");
  check_refused("a.csv", "x,y,z\n1,5,2,5,3,5\n", "6 values");
  check_refused("a.csv", "x,y,z\n1,2,3\n4,5", "cut off");
  check_refused("a.csv", "id,x,y,z\n1,1,2,3\nTotal,1,2,3\n", "not a point");
  check_refused("a.csv", "id,a,b,c\n1,1,2,3\n", "does not name all of x, y and z");
  check_refused("a.csv", "x,y,intensity\n1,2,3\n", "does not name all of x, y and z");
  check_refused("a.csv", "x,y,z,X\n1,2,3,4\n", "more than one column");
  check_refused("a.csv", "x,y,z,n\n1,2,3,\"open\n", "quote");
  check_refused("a.xyz", "1,125 2,250 3,375\n", "decimals or thousands");
  check_refused("a.xyz", "1.5 2 3\n4,5 5 6\n", "another decimal mark");
  check_refused("a.xyz", "1 2 3 9\n4 5 9\n7 8 9 9\n", "line 2: 3 values");
  check_refused("a.xyz", "1 2\n3 4\n", "line 1");
  check_refused("a.txt", "words\nonly\n", "no row");
  check_refused("a.txt", "1 2 3\n4 \x1B[2J 6\n", "\\x1b[2J");
}

TEST_CASE("PTS counts are checked, scan by scan") {
  CHECK(points_of("a.pts", "1\n1 2 3 -9\n2\n4 5 6 -9\n7 8 9 -9\n") ==
        Positions{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
  check_refused("a.pts", "3\n1 2 3\n4 5 6\n", "promises 3 points, but it holds 2");
}

}  // namespace lb::test
