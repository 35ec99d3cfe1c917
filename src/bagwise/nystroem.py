"""The name that release 0.1 gave to `bagwise.functions.nystroem`."""

from bagwise.functions.nystroem import *  # noqa: F403
