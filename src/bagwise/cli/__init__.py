"""The `bagwise` command.

Each subcommand imports its libraries when it runs, to keep --help fast.
"""
