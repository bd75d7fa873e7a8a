"""The ``sun`` accessor."""
