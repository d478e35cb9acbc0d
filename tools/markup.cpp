#include "markup.hpp"

#include <fmt/core.h>

namespace tutti::tools {

std::string escape(std::string_view content) {
  std::string escaped;
  for (const char c : content) {
    if (std::string_view("&<>'\"").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{c});
    } else {
      // XML has no way to write control characters.
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

std::string text(Point at, std::string_view content, const Font& font) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' font-size='{}' fill='{}' text-anchor='{}'{}>{}</text>\n", at.x, at.y,
                     font.size, font.colour, font.anchor, font.bold ? " font-weight='bold'" : "", escape(content));
}

std::string coordinates(const std::vector<Point>& points) {
  std::string list;
  for (const Point& point : points) list += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  return list;
}

std::string line(const std::vector<Point>& points, std::string_view colour, int width) {
  return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='{}'/>\n", coordinates(points), colour,
                     width);
}

std::string box(Point corner, Point size, std::string_view colour) {
  return fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'/>\n", corner.x, corner.y,
                     size.x, size.y, colour);
}

std::string picture(Point size, std::string_view title, std::string_view elements) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='Helvetica, Arial, sans-serif'>\n<title>{2}</title>\n"
      "<rect width='100%' height='100%' fill='white'/>\n{3}</svg>\n",
      size.x, size.y, escape(title), elements);
}

}  // namespace tutti::tools
