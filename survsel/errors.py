"""The error that survsel raises on purpose."""


class RefusalError(ValueError):
    """Input that survsel will not use. The message names the cause and the way on."""
