"""The name that release 0.1 gave to `bagwise._support.settings`."""

from bagwise._support.settings import *  # noqa: F403
