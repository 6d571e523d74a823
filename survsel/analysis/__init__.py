"""The statistics behind ``survsel select`` and ``survsel evaluate``."""
