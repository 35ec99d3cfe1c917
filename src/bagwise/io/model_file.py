"""The name that release 0.2 gave to `bagwise.persistence.model_file`."""

from bagwise.persistence.model_file import *  # noqa: F403
