"""The errors that medsift raises on purpose. Their messages never hold note text."""


class InputError(ValueError):
    """Bad usage or bad input. The message names the file, the place, the cause and, if there is one, the remedy."""


class NotFittedError(InputError):
    """A tagger was used before `fit`."""
