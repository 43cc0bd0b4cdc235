"""Small integer programs, by HiGHS."""

import numpy as np

from capcast.core.arrays import Floats, Ints

_MOST_NODES = 100  # a limit on work, not on time, so that answers repeat


def minimise(
    prices: Floats, most: Ints, matrix: Floats, lower: Floats, upper: Floats
) -> tuple[Ints | None, float]:
    """Whole x from 0 to `most` with `lower <= matrix @ x <= upper`, at the least `prices @ x`.

    Gives the best x found, if any, and a price that none can beat.
    """
    import highspy

    solver = highspy.Highs()
    options = {"output_flag": False, "mip_rel_gap": 0.0, "mip_abs_gap": 1e-8}
    effort = {"mip_max_nodes": _MOST_NODES, "presolve": "off", "mip_heuristic_effort": 0.0}
    for name, value in {**options, **effort}.items():
        solver.setOptionValue(name, value)
    count, none = len(prices), np.zeros(0, np.int32)
    solver.addCols(count, prices, np.zeros(count), most.astype(float), 0, none, none, np.zeros(0))
    whole = np.full(count, highspy.HighsVarType.kInteger.value, np.uint8)
    solver.changeColsIntegrality(count, np.arange(count, dtype=np.int32), whole)
    rows, columns = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix))).astype(np.int32)
    entries = (len(rows), starts, columns.astype(np.int32), matrix[rows, columns].astype(float))
    solver.addRows(len(matrix), lower.astype(float), upper.astype(float), *entries)
    solver.run()
    info = solver.getInfo()
    if info.primal_solution_status != highspy.SolutionStatus.kSolutionStatusFeasible.value:
        return None, 0.0
    return np.round(solver.getSolution().col_value).astype(np.int64), info.mip_dual_bound
