"""The error that a person can fix."""


class UserError(ValueError):
    """A bad option, file or setting. Its message is one line that names the cause and the fix."""
