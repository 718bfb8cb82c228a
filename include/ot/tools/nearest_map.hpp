// Extends a transport map from the points it was fitted on to all of space. A point x moves by a weighted mean of the
// displacements of its k nearest fitted points. The weights 1 − ‖x − xᵢ‖²/r² vanish at the distance r of the next
// one, so a neighbour fades out before it is replaced and the map has no seams.
#pragma once

#include <ot/core/options.hpp>
#include <ot/core/shared_matrix.hpp>
#include <ot/cost/pricing/make_pricing.hpp>
#include <span>

namespace ot {

struct NearestMapOptions {
  /// From 1 to 15. Fewer follow the fitted images more closely and run faster; 1 reproduces them exactly.
  Count neighbors = 15;
  /// Raise it to smooth over a wider range: fitted points in one cube of this side are merged into their mean.
  Number cell_size = 0;
};

///   const auto result = ot::solve(ot::Problem{ot::PointCloud{X}, ot::PointCloud{Y}});
///   const ot::NearestMap map{X, ot::barycentric_map(result.plan, Y)};
///   Eigen::MatrixXd moved = map(new_points);
class NearestMap {
 public:
  /// Row i of `images` is where row i of `points` goes. Copies of one point share the mean of their images.
  template <DenseExpression X, DenseExpression Y>
  NearestMap(const X& points, const Y& images, const NearestMapOptions& options = {})
      : neighbors_(options.neighbors.at_least(1, "NearestMap: neighbors")),
        fit_(fit(points.template cast<double>(), images.template cast<double>(),
                 options.cell_size.non_negative("NearestMap: cell_size"))) {
    constexpr Index most = detail::Pricing::longest_shortlist - 1;
    detail::require(neighbors_ <= most, "NearestMap: neighbors is ", neighbors_, ": it must be at most ", most);
  }

  [[nodiscard]] Index dimension() const { return fit_->points.dimension(); }

  /// The images of `points`, one per row. Float gives float.
  template <DenseExpression X>
  [[nodiscard]] Matrix<RealOf<X>> operator()(const X& points) const {
    detail::require(points.cols() == dimension(), "NearestMap: points has dimension ", points.cols(),
                    " but the map was fitted in dimension ", dimension(), ": they must agree, with one point per row");
    Matrix<RealOf<X>> moved = points.template cast<RealOf<X>>();
    detail::require_finite("NearestMap: points", moved);
    // Batches bound the memory for neighbour lists, and are long enough to pay for indexing the fitted points.
    const Index batch = std::max(Index{1} << 15, fit_->points.size());
    detail::parallel_ranges(moved.rows(), batch, 500, [&](Range range) {
      auto rows = moved.middleRows(range.begin, range.size());
      rows = move(detail::Points(rows.template cast<double>())).template cast<RealOf<X>>();
    });
    return moved;
  }

 private:
  /// The merged points, each with the number of points that it stands for and their mean displacement.
  struct Fit {
    detail::Points points;
    Eigen::VectorXd copies;
    RowMatrix<double> displacements;
  };

  static std::shared_ptr<const Fit> fit(const RowMatrix<double>& points, const RowMatrix<double>& images,
                                        double cell_size) {
    detail::require(points.size() > 0, "NearestMap: points is empty: a map needs at least one fitted point");
    detail::require(points.rows() == images.rows() && points.cols() == images.cols(), "NearestMap: points has shape ",
                    points.rows(), " x ", points.cols(), " but images has shape ", images.rows(), " x ", images.cols(),
                    ": each point needs one image of the same dimension");
    detail::require_finite("NearestMap: points", points);
    detail::require_finite("NearestMap: images", images);

    RowMatrix<double> cells = points;
    if (cell_size > 0) cells = (points / cell_size).array().floor();
    detail::require(cells.allFinite(), "NearestMap: cell_size is ", cell_size, ": it is too small for these points");
    return std::make_shared<const Fit>(merge(points, images, cells));
  }

  /// Merges the points whose rows of `cells` are equal.
  static Fit merge(const RowMatrix<double>& points, const RowMatrix<double>& images, const RowMatrix<double>& cells) {
    const auto cell = [&](Index i) { return std::span(&cells(i, 0), static_cast<std::size_t>(cells.cols())); };
    const auto earlier = [&](Index i, Index j) { return std::ranges::lexicographical_compare(cell(i), cell(j)); };
    detail::IndexList order = detail::all_indices(points.rows());
    std::ranges::sort(order, earlier);

    RowMatrix<double> centres = RowMatrix<double>::Zero(points.rows(), points.cols());
    RowMatrix<double> displacements = centres;
    Eigen::VectorXd copies = Eigen::VectorXd::Zero(points.rows());
    Index last = 0;
    for (Index k = 0; k < order.size(); ++k) {
      const Index i = order[k];
      if (k > 0 && earlier(order[k - 1], i)) ++last;
      const double share = 1 / ++copies[last];
      centres.row(last) += share * (points.row(i) - centres.row(last));
      displacements.row(last) += share * (images.row(i) - points.row(i) - displacements.row(last));
    }
    return {detail::Points(centres.topRows(last + 1)), copies.head(last + 1), displacements.topRows(last + 1)};
  }

  [[nodiscard]] RowMatrix<double> move(const detail::Points& queries) const {
    using namespace detail;
    const Index listed = std::min(neighbors_ + 1, fit_->points.size());
    const Pairs nearest = make_pricing(bind_metric(SqEuclidean{}, queries, fit_->points))
                              ->below(no_threshold(queries.size()), Eigen::VectorXd::Zero(fit_->points.size()), listed);
    RowMatrix<double> moved = queries.matrix();
    parallel_ranges(queries.size(), 1024, static_cast<double>(listed * dimension()), [&](Range range) {
      for (Index k = range.begin; k < range.end; ++k) {
        const Pair* list = &nearest[k * listed];
        displace(list, listed, &moved(list->row, 0));
      }
    });
    return moved;
  }

  /// `nearest` holds `listed` squared distances, the lowest first.
  void displace(const detail::Pair* nearest, Index listed, double* point) const {
    const Index count = std::min(listed, neighbors_);
    // With too few fitted points to leave one out, the weights reach beyond the farthest.
    const double reach = (count < listed ? 1 : 2) * nearest[listed - 1].cost;
    const bool all_tied = nearest[0].cost >= reach;
    Eigen::Matrix<double, detail::Pricing::longest_shortlist, 1> weights;
    double total = 0;
    for (Index k = 0; k < count; ++k) {
      weights[k] = fit_->copies[nearest[k].col] * (all_tied ? 1 : std::max(1 - nearest[k].cost / reach, 0.0));
      total += weights[k];
    }
    for (Index axis = 0; axis < dimension(); ++axis) {
      double shift = 0;
      for (Index k = 0; k < count; ++k) shift += weights[k] * fit_->displacements(nearest[k].col, axis);
      point[axis] += shift / total;
    }
  }

  Index neighbors_;
  std::shared_ptr<const Fit> fit_;
};

}  // namespace ot
