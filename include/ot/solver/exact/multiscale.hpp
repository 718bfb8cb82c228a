// A first basis from coarser problems: halve the larger side until the problem is small, solve that, and split it back
// up, coming close to the optimum again whenever the pairs have grown fourfold (sixteenfold where pricing is slow).
#pragma once

#include <ot/solver/exact/dense_stage.hpp>
#include <ot/solver/exact/pool_stage.hpp>
#include <ot/solver/exact/settle.hpp>
#include <ot/solver/exact/split.hpp>

namespace ot::detail {

inline SideIndex larger_side(const Level& level) { return level.rows() >= level.cols() ? row_side : col_side; }

inline void read_start(Basis& basis, const Level& level, Start& start) {
  basis.refresh_potentials();
  basis.copy_edges(level.rows(), start.edges);
  start.potentials = {Eigen::VectorXd::Map(basis.potentials().data(), level.rows()),
                      Eigen::VectorXd::Map(&basis.potentials()[level.rows()], level.cols())};
}

/// The supplies of `finest` must be perturbed already, and it must have three nodes or more on a side.
inline Start multiscale_start(const Level& finest, const RoundMonitor& monitor) {
  Buffer<Level> coarser;
  do {
    const Level& last = coarser.empty() ? finest : coarser.back();
    coarser.push_back(last.halved(larger_side(last)));
  } while (coarser.back().rows() + coarser.back().cols() > 160);

  Basis basis;
  Start start;
  DenseStage dense;
  start.edges = dense.start(coarser.back().sides, *coarser.back().ground, {});
  replace_forbidden(start.edges);
  basis.assign(coarser.back().sides, start.edges);
  dense.optimise(basis, monitor);
  read_start(basis, coarser.back(), start);

  while (true) {
    coarser.pop_back();
    const Level& level = coarser.empty() ? finest : coarser.back();
    split(level, larger_side(level), start);
    if (coarser.empty()) return start;
    if (coarser.size() % (level.ground->is_spatial() ? 2 : 4) != 0 || monitor.interrupted()) continue;
    replace_forbidden(start.edges);
    basis.assign(level.sides, start.edges);
    PoolStage(level, {std::move(start.potentials), 1 - larger_side(level)}).approach(basis, monitor);
    read_start(basis, level, start);
  }
}

}  // namespace ot::detail
