// What the SVG plots and the HTML page have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tutti::tools {

inline constexpr std::string_view tutti_colour = "#0b6fb8";
inline constexpr std::string_view host_colour = "#d9822b";
inline constexpr std::string_view ink = "#1c2430";
inline constexpr std::string_view faint_ink = "#66707d";
inline constexpr std::string_view loss_colour = "#c0281f";

/// Safe between tags, and in an attribute within either kind of quotes.
std::string escape(std::string_view content);

struct Point {
  double x;
  double y;
};

struct Font {
  int size = 11;
  std::string_view colour = faint_ink;
  std::string_view anchor = "start";
  bool bold = false;
};

// Elements of SVG.
std::string text(Point at, std::string_view content, const Font& font);
std::string coordinates(const std::vector<Point>& points);
std::string line(const std::vector<Point>& points, std::string_view colour, int width);
std::string box(Point corner, Point size, std::string_view colour);

/// A whole SVG file.
std::string picture(Point size, std::string_view title, std::string_view elements);

}  // namespace tutti::tools
