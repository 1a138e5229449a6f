"""The one way in which the oracle gives up."""


class OracleError(Exception):
    """No verdict is possible. This never counts as "holds" or as "leaks"."""
