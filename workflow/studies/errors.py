"""The error that a study shows to its user."""


class StudyError(Exception):
    """A fault in the configuration or the data. Its message is complete without a traceback."""
