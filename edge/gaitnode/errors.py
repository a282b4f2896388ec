"""The one error that reaches users."""


class GaitError(Exception):
    """Bad input. The message names the cause and, where there is one, the next step."""
