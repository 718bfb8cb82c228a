// A second unit shows that the headers link twice over, and that input is still checked under NDEBUG.
#include <ot/ot.hpp>

bool refuses_negative_weights() {
  try {
    static_cast<void>(ot::Histogram{Eigen::Vector2d(2, -1)});
  } catch (const ot::InvalidInput&) {
    return true;
  }
  return false;
}
