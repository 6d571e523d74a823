"""A family is a loss, bound to one outcome, with all that the solver needs to know about it."""

from survsel.solver.families.additive import Additive
from survsel.solver.families.base import Derivatives, Family
from survsel.solver.families.cox import Cox
from survsel.solver.families.logistic import Logistic

__all__ = ["Additive", "Cox", "Derivatives", "Family", "Logistic"]
