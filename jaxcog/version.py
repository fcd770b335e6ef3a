"""State the version here, where a checkout that is not installed can read it too."""

__version__ = "0.1.0"
