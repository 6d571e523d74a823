"""The errors that survsel raises on purpose."""


class RefusalError(ValueError):
    """Input that survsel will not use. The message names the cause and the way on."""


class WorkerError(RuntimeError):
    """A worker process was killed, most often by the system for want of memory."""


class RenderError(RuntimeError):
    """Quarto could not render the book."""
