"""Results kept on disk, so that a long computation can be resumed and reused."""
