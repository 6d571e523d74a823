"""Pintilie and Sykes's simulation study of single-gene tests, elastic nets and MARSA."""
