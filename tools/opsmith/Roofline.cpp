#include "tools/opsmith/Roofline.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace opsmith::command {

// In pixels. The names are listed to the right of the plot.
static constexpr double plotLeft = 110, plotWidth = 560, plotHeight = 360;
static constexpr double titleHeight = 50, axisHeight = 60, rowHeight = 16;
static constexpr double listLeft = plotLeft + plotWidth + 35,
                        pictureWidth = listLeft + 370;
static constexpr const char *markColour = "#1f66b0", *limitColour = "#c4452d";

namespace {

struct Mark {
  const RooflinePoint *point;
  /// `limit` is the `y` that it would have at its floor.
  double x, y, limit;
};

/// Places values between two powers of ten.
class LogScale {
public:
  LogScale(const std::vector<double> &values, double start, double length)
      : first(std::floor(std::log10(std::ranges::min(values) / margin))),
        last(std::ceil(std::log10(std::ranges::max(values) * margin))),
        start(start), length(length) {}

  double operator()(double value) const {
    return start + length * (std::log10(value) - first) / (last - first);
  }
  double least() const { return std::pow(10, first); }
  double most() const { return std::pow(10, last); }
  /// Every power of ten, and if there are few, 2 and 5 times each too.
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int power = first; power < last; ++power)
      for (int digit : {1, 2, 5})
        if (digit == 1 || last - first <= 2)
          values.push_back(digit * std::pow(10, power));
    values.push_back(most());
    return values;
  }

private:
  static constexpr double margin = 1.2;
  int first, last;
  double start, length;
};

struct Panel {
  std::string title, xLabel, xUnit, yUnit;
  std::vector<Mark> marks;
  /// Of the roof: y is at most `slope * x`, and at most `peak`. 0 for none.
  double slope = 0, peak = 0;
};

class Picture {
public:
  Picture() { body << std::fixed << std::setprecision(1); }

  void draw(const Panel &panel);
  std::string finish() const;

private:
  void text(double x, double y, const std::string &words,
            const std::string &attributes = {});
  void line(double x1, double y1, double x2, double y2, const char *colour,
            double width = 1);
  void drawAxes(const Panel &panel, const LogScale &x, const LogScale &y);
  void drawRoof(const Panel &panel, const LogScale &x, const LogScale &y);
  void drawMarks(const Panel &panel, const LogScale &x, const LogScale &y);

  std::ostringstream body;
  /// The top of the plot that is being drawn.
  double top = titleHeight;
};

} // namespace

/// XML has no way to write control characters, U+FFFE or U+FFFF.
static std::string escape(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("\uFFFE") || text.starts_with("\uFFFF")) {
      escaped += "\uFFFD";
      text.remove_prefix(2);
    } else if (std::string_view("<>&").find(text[0]) != std::string::npos) {
      escaped += "&#" + std::to_string(text[0]) + ';';
    } else {
      escaped += static_cast<unsigned char>(text[0]) < ' ' ? ' ' : text[0];
    }
  }
  return escaped;
}

/// Cuts between the characters of UTF-8.
static std::string shorten(const std::string &name) {
  size_t length = 36;
  if (name.size() <= length)
    return name;
  while ((name[length] & 0xc0) == 0x80)
    --length;
  return name.substr(0, length) + "…";
}

/// "200 GB/s", with no zeros after the point. Without a unit, a plain number.
static std::string formatTick(double value, const std::string &unit) {
  if (unit.empty())
    return (std::ostringstream() << value).str();
  std::string label = formatAmount(value, unit);
  if (size_t point = label.find('.'); point != std::string::npos && value >= 1)
    label.erase(point, label.find(' ') - point);
  return label;
}

void Picture::text(double x, double y, const std::string &words,
                   const std::string &attributes) {
  body << "<text x='" << x << "' y='" << y << "' " << attributes << '>'
       << escape(words) << "</text>\n";
}

void Picture::line(double x1, double y1, double x2, double y2,
                   const char *colour, double width) {
  body << "<path d='M" << x1 << ' ' << y1 << 'L' << x2 << ' ' << y2
       << "' stroke='" << colour << "' stroke-width='" << width << "'/>\n";
}

void Picture::drawAxes(const Panel &panel, const LogScale &x,
                       const LogScale &y) {
  double bottom = top + plotHeight;
  text(plotLeft, top - 20, panel.title, "font-size='15' font-weight='bold'");
  for (double tick : x.ticks()) {
    line(x(tick), top, x(tick), bottom, "#ddd");
    text(x(tick), bottom + 18, formatTick(tick, panel.xUnit),
         "text-anchor='middle'");
  }
  for (double tick : y.ticks()) {
    line(plotLeft, y(tick), plotLeft + plotWidth, y(tick), "#ddd");
    text(plotLeft - 8, y(tick) + 4, formatTick(tick, panel.yUnit),
         "text-anchor='end'");
  }
  text(plotLeft + plotWidth / 2, bottom + 40, panel.xLabel,
       "text-anchor='middle'");
}

void Picture::drawRoof(const Panel &panel, const LogScale &x,
                       const LogScale &y) {
  double ridge = panel.peak / panel.slope;
  double start = std::max(x.least(), y.least() / panel.slope);
  line(x(start), y(start * panel.slope), x(ridge), y(panel.peak), "#333", 2);
  line(x(ridge), y(panel.peak), x(x.most()), y(panel.peak), "#333", 2);
  text(plotLeft + 8, top + 16,
       "Roof: the fastest copy, " + formatAmount(panel.slope, "B/s") +
           ", and the highest peak, " + formatAmount(panel.peak, "FLOP/s"));
}

void Picture::drawMarks(const Panel &panel, const LogScale &x,
                        const LogScale &y) {
  for (const Mark &mark : panel.marks) {
    line(x(mark.x), y(mark.y), x(mark.x), y(mark.limit), "#aaa");
    line(x(mark.x) - 6, y(mark.limit), x(mark.x) + 6, y(mark.limit),
         limitColour, 2);
  }
  line(listLeft - 12, top, listLeft, top, limitColour, 2);
  text(listLeft + 8, top + 4, "the case at its own floor");
  int number = 0;
  for (const Mark &mark : panel.marks) {
    std::string label = std::to_string(++number);
    const auto &[name, speed] = *mark.point;
    body << "<circle cx='" << x(mark.x) << "' cy='" << y(mark.y)
         << "' r='7' stroke='white' fill='" << markColour << "'><title>"
         << escape(name) << "</title></circle>\n";
    text(x(mark.x), y(mark.y) + 3, label,
         "text-anchor='middle' font-size='9' fill='white' "
         "pointer-events='none'");
    double row = top + 8 + number * rowHeight;
    text(listLeft, row, label, "text-anchor='end'");
    text(listLeft + 8, row, shorten(name));
    text(pictureWidth - 12, row, speed.formatRate(), "text-anchor='end'");
  }
}

void Picture::draw(const Panel &panel) {
  if (panel.marks.empty())
    return;
  std::vector<double> xs, ys;
  for (const Mark &mark : panel.marks) {
    xs.push_back(mark.x);
    ys.insert(ys.end(), {mark.y, mark.limit});
  }
  if (panel.peak > 0) {
    xs.push_back(panel.peak / panel.slope);
    ys.push_back(panel.peak);
  }
  LogScale x(xs, plotLeft, plotWidth), y(ys, top + plotHeight, -plotHeight);
  drawAxes(panel, x, y);
  if (panel.peak > 0)
    drawRoof(panel, x, y);
  drawMarks(panel, x, y);
  double listHeight = rowHeight * static_cast<double>(panel.marks.size() + 2);
  top += std::max(plotHeight + axisHeight, listHeight) + titleHeight;
}

std::string Picture::finish() const {
  std::ostringstream svg;
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << pictureWidth
      << "' height='" << std::max(top - titleHeight, rowHeight)
      << "' font-family='sans-serif' font-size='12'>\n"
      << "<rect width='100%' height='100%' fill='white'/>\n"
      << body.str() << "</svg>\n";
  return svg.str();
}

std::string drawRoofline(const std::vector<RooflinePoint> &points,
                         const std::string &machine) {
  Panel sums{"Roofline. " + machine,
             "FLOPs of the direct method for each byte that must move", "",
             "FLOP/s"};
  Panel moves{"Moves against a copy. " + machine, "Bytes read and written", "B",
              "B/s"};
  for (const RooflinePoint &point : points) {
    const auto &[seconds, work, floor] = point.speed;
    // A logarithmic axis has no place for an empty tensor.
    if (work.bytes <= 0 || seconds <= 0 || floor.copy_seconds <= 0)
      continue;
    if (work.flops == 0) {
      moves.marks.push_back({&point, work.bytes, work.bytes / seconds,
                             work.bytes / floor.seconds});
      continue;
    }
    sums.marks.push_back({&point, work.flops / work.bytes, work.flops / seconds,
                          work.flops / floor.seconds});
    sums.slope = std::max(sums.slope, work.bytes / floor.copy_seconds);
    sums.peak = std::max(sums.peak, floor.peak_flops_per_second);
  }
  Picture picture;
  picture.draw(sums);
  picture.draw(moves);
  return picture.finish();
}

} // namespace opsmith::command
