"""The error that the command line prints without a traceback."""


class UserError(ValueError):
    """A mistake that the user can mend. The message names the file, the place and the cure."""
