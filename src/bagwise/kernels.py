"""The name that release 0.1 gave to `bagwise.functions.kernels`."""

from bagwise.functions.kernels import *  # noqa: F403
