"""Small-area estimation from a weighted sample and the areas' totals, where every label is known."""

from studies.ecological.study import POPULATION


rule survey:
    """Rates by area and group, beside the direct estimate and multilevel regression."""
    input:
        target("survey"),


use rule step as survey_trials with:
    """Every method on each sample of one population."""
    input:
        table=lambda w: STUDIES["survey"].table(w.population),
    output:
        record=POPULATION,
    log:
        "logs/survey/trials/{population}.log",
    params:
        **call("ecological.survey.trials.write_trials", lambda w: STUDIES["survey"].job(w.population)),
    resources:
        **request(megabytes=2000, minutes=20),


use rule step as survey_results with:
    """The errors of the rates and the intervals' measures, in areas with a total and without."""
    localrule: True
    input:
        records=lambda _: STUDIES["survey"].trials(),
    output:
        trials_csv="results/survey/trials.csv",
        table_md="results/survey/table.md",
        errors_png=shown("results/survey/errors.png", "survey", "errors.png", "survey"),
    log:
        "logs/survey/results.log",
    params:
        **call("ecological.survey.summary.write_results", lambda _: labels_of("survey")),


RESULTS["survey"] = [rules.survey_results]
