"""The numbers that stand for losses, schedules and places in the stochastic gradient kernels."""

HINGE, SQUARED_HINGE, MODIFIED_HUBER, LOG, SQUARED, HUBER, TUBE, SQUARED_TUBE = range(8)
CONSTANT, OPTIMAL, INVERSE_POWER, CAPPED_AGGRESSIVE, DAMPED_AGGRESSIVE = range(5)
STEP, SCALE, LAG, OWED = range(4)  # the places in `clock`
STEEPEST = 1e12
