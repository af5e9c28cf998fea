"""The errors that users are meant to read. Each names the cause and, where there is one, the fix."""


class LeadlineError(Exception):
    """Base of every error that leadline raises on purpose."""


class InputError(LeadlineError, ValueError):
    """A table, a row, a rule, a file or an option cannot be used as it is."""


class ModelError(LeadlineError, ValueError):
    """The model raised, or gave answers that cannot be explained."""
