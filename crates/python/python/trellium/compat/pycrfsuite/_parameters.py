"""The parameters of each algorithm: their defaults, whose types are theirs, and their meanings."""

Value = float | int | bool | str

_PAIRS: dict[str, tuple[Value, str]] = {
    "feature.minfreq": (0.0, "A pair gets a weight if its values add up to this much."),
    "feature.possible_states": (False, "Gives a weight to every attribute with every label."),
    "feature.possible_transitions": (False, "Gives a weight to every pair of labels."),
}
_MOST = "The most passes over the data."
_L2 = "The weight of the L2 penalty."
_PERIOD = "The iterations over which the gain is measured."
_DELTA = "Stops once the gain over a period is below this share of the objective."
_UNUSED = "Accepted, and without effect: it would only change the way to the same minimum."
_ONLINE: dict[str, tuple[Value, str]] = {
    "max_iterations": (100, _MOST),
    "epsilon": (0.0, "Stops once the mean loss of a pass is below this."),
}

# For each algorithm: its heading in the log, and its parameters.
ALGORITHMS: dict[str, tuple[str, dict[str, tuple[Value, str]]]] = {
    "lbfgs": (
        "L-BFGS optimization",
        _PAIRS
        | {
            "c1": (0.0, "The weight of the L1 penalty."),
            "c2": (1.0, _L2),
            "max_iterations": (2**31 - 1, _MOST),
            "num_memories": (6, _UNUSED),
            "epsilon": (1e-5, _UNUSED),
            "period": (10, _PERIOD),
            "delta": (1e-5, _DELTA),
            "linesearch": ("MoreThuente", _UNUSED),
            "max_linesearch": (20, _UNUSED),
        },
    ),
    "l2sgd": (
        "Stochastic Gradient Descent (SGD)",
        _PAIRS
        | {
            "c2": (1.0, _L2),
            "max_iterations": (1000, _MOST),
            "period": (10, _PERIOD),
            "delta": (1e-6, _DELTA),
            "calibration.eta": (0.1, "The learning rate that is tried first."),
            "calibration.rate": (2.0, "The factor from each rate to the next."),
            "calibration.samples": (1000.0, "The sequences on which rates are tried."),
            "calibration.candidates": (10, "The most rates that gain to try in each direction."),
            "calibration.max_trials": (20, "The most rates to try."),
        },
    ),
    "ap": ("Averaged perceptron", _PAIRS | _ONLINE),
    "pa": (
        "Passive Aggressive",
        _PAIRS
        | {
            "type": (1, "0 for no slack, 1 for PA-I and 2 for PA-II."),
            "c": (1.0, "How far one mistake may move the weights."),
            "error_sensitive": (True, "Makes a mistake cost more for each wrong label."),
            "averaging": (True, "Returns the average of the weights over all steps."),
        }
        | _ONLINE,
    ),
    "arow": (
        "Adaptive Regularization of Weights (AROW)",
        _PAIRS
        | {
            "variance": (1.0, "The first variance of each weight."),
            "gamma": (1.0, "Shortens each step, and slows the shrinking of the variances."),
        }
        | _ONLINE,
    ),
}
ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}


def convert(value: Value, like: Value) -> Value:
    """`value` in the type of the default `like`. Numbers and switches may come as text."""
    if isinstance(like, str):
        return str(value)
    spelt = {"true": 1, "false": 0}.get(str(value).lower(), value)
    return type(like)(float(spelt))
