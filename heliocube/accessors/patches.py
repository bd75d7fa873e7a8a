"""The ``patches`` accessor."""
