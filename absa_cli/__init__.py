"""The `absa` command."""
