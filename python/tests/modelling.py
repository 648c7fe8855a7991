"""Each modelling library behind one face, with its own solver."""

import numpy as np


class Highs:
    def __init__(self):
        import highspy

        self.library, self.model = highspy, highspy.Highs()
        self.model.silent()
        self.model.setOptionValue("mip_rel_gap", 0)

    def variable(self, lower=None, upper=None, whole=False, name=None):
        ends = -np.inf if lower is None else lower, np.inf if upper is None else upper
        return (self.model.addIntegral if whole else self.model.addVariable)(*ends, name=name)

    def require(self, constraint):
        self.model.addConstr(constraint)

    def minimize(self, objective, *embeddings):
        self.model.minimize(1 * objective)
        assert self.model.getModelStatus() == self.library.HighsModelStatus.kOptimal
        return self.model.getObjectiveValue()

    result = None


class Scip:
    def __init__(self):
        import pyscipopt

        self.model = pyscipopt.Model()
        self.model.hideOutput()

    def variable(self, lower=None, upper=None, whole=False, name=""):
        return self.model.addVar(name, "I" if whole else "C", lower, upper)

    def require(self, constraint):
        self.model.addCons(constraint)

    def minimize(self, objective, *embeddings):
        self.model.setObjective(objective)
        self.model.optimize()
        assert self.model.getStatus() == "optimal"
        return self.model.getObjVal()

    result = None


class Gurobi:
    def __init__(self):
        import gurobipy

        self.model = gurobipy.Model(env=gurobipy.Env(params={"OutputFlag": 0, "MIPGap": 0}))

    def variable(self, lower=None, upper=None, whole=False, name=""):
        ends = -np.inf if lower is None else lower, np.inf if upper is None else upper
        return self.model.addVar(*ends, vtype="I" if whole else "C", name=name)

    def require(self, constraint):
        self.model.addConstr(constraint)

    def minimize(self, objective, *embeddings):
        self.model.setObjective(objective)
        self.model.optimize()
        return self.model.ObjVal

    result = None


class Pulp:
    def __init__(self):
        import pulp

        self.library, self.model, self.count = pulp, pulp.LpProblem(), 0

    def variable(self, lower=None, upper=None, whole=False, name=None):
        self.count += 1
        kind = "Integer" if whole else "Continuous"
        return self.model.add_variable(name or f"v{self.count}", lower, upper, kind)

    def require(self, constraint):
        self.model.addConstraint(constraint)

    def minimize(self, objective, *embeddings):
        self.model.setObjective(1 * objective)
        assert self.model.solve(self.library.HiGHS(msg=False, gapRel=0)) == 1
        return self.model.objective.value()

    result = None


class Pyomo:
    def __init__(self):
        import pyomo.environ as pyo

        self.library, self.model, self.count = pyo, pyo.ConcreteModel(), 0
        self.model.rows = pyo.ConstraintList()

    def variable(self, lower=None, upper=None, whole=False, name=None):
        self.count += 1
        domain = self.library.Integers if whole else self.library.Reals
        variable = self.library.Var(bounds=(lower, upper), domain=domain)
        self.model.add_component(name or f"v{self.count}", variable)
        return variable

    def require(self, constraint):
        self.model.rows.add(constraint)

    def minimize(self, objective, *embeddings):
        self.model.goal = self.library.Objective(expr=objective)
        self.library.SolverFactory("highs").solve(self.model, options={"mip_rel_gap": 0})
        return self.model.goal()

    result = None


class Cvxpy:
    def __init__(self):
        import cvxpy

        self.library, self.model, self.rows = cvxpy, None, []

    def variable(self, lower=None, upper=None, whole=False, name=None):
        return self.library.Variable(bounds=[lower, upper], integer=whole, name=name)

    def require(self, constraint):
        self.rows.append(constraint)

    def minimize(self, objective, *embeddings):
        rows = self.rows + [row for embedding in embeddings for row in embedding.constraints]
        problem = self.library.Problem(self.library.Minimize(objective), rows)
        return problem.solve("HIGHS", mip_rel_gap=0)

    result = None


class MathOpt:
    def __init__(self):
        from ortools.math_opt.python import mathopt

        self.library, self.model, self.result = mathopt, mathopt.Model(), None

    def variable(self, lower=None, upper=None, whole=False, name=""):
        lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
        return self.model.add_variable(lb=lower, ub=upper, is_integer=whole, name=name)

    def require(self, constraint):
        self.model.add_linear_constraint(constraint)

    def minimize(self, objective, *embeddings):
        self.model.minimize(objective)
        hints = self.library.ModelSolveParameters(solution_hints=[embeddings[0].offer_start()])
        self.result = self.library.solve(
            self.model, self.library.SolverType.GSCIP, model_params=hints
        )
        return self.result.objective_value()
