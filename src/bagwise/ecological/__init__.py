"""Ecological inference: estimating tables and subgroup rates from aggregate counts.

`table_model` fits R × C tables (docs/methods/table-model.md). It reads its input with `margins` and
`covariates`, fits the mixed model in `regression`, samples the groups' rates in `sampler`, and
draws each unit's table in `posterior`, with `raking` or `small_units`.

`bagwise.rates` estimates subgroup rates from a model of individuals (docs/methods/rates.md). It
divides the rows into `cells`, and calls `score_draws`, `expectations` and `subgroups` in that
order.

Both use `priors`, `bounds` and `summary`. `rivals` has the classical estimators, for comparison.
"""
