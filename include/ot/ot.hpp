// The whole library.
#pragma once

#include <ot/cost/cosine.hpp>
#include <ot/cost/dense_cost.hpp>
#include <ot/cost/low_rank_cost.hpp>
#include <ot/cost/metrics.hpp>
#include <ot/cost/saturated.hpp>
#include <ot/cost/sparse_cost.hpp>
#include <ot/measure/gaussian_samples.hpp>
#include <ot/measure/grid.hpp>
#include <ot/measure/histogram.hpp>
#include <ot/measure/point_cloud.hpp>
#include <ot/plan/dense_plan.hpp>
#include <ot/plan/sparse_plan.hpp>
#include <ot/problem/result.hpp>
#include <ot/solve.hpp>
#include <ot/solver/closed_form/gaussian_maps.hpp>
#include <ot/solver/closed_form/quantile.hpp>
#include <ot/solver/exact/workspace.hpp>
#include <ot/tools/barycentric_map.hpp>
#include <ot/tools/c_transform.hpp>
#include <ot/tools/certify.hpp>
#include <ot/tools/nearest_map.hpp>
#include <ot/tools/pairwise.hpp>
#include <ot/tools/robust.hpp>
#include <ot/tools/transport_cost.hpp>
#include <ot/tools/wasserstein.hpp>
