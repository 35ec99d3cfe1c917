"""Any study under `studies:` in the configuration: a user's own, `suite` and `franco`."""
