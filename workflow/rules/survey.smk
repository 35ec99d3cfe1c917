# Small-area estimation from a weighted sample and the areas' totals, where every label is known.


rule survey:
    """Rates by area and group, beside the direct estimate and multilevel regression."""
    input:
        study_files("survey"),


rule survey_trials:
    """Every method on each sample of one population."""
    input:
        table=lambda w: STUDIES["survey"].table(w.population),
    output:
        record="results/jobs/survey/{population}.json",
    log:
        "logs/survey/trials/{population}.log",
    benchmark:
        "logs/survey/trials/{population}.benchmark.tsv"
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=megabytes(2000),
        runtime=minutes(20),
    params:
        settings=lambda w: STUDIES["survey"].job(w.population),
        code=code_digest("survey-trials.py"),
    script:
        "../scripts/survey-trials.py"


rule survey_results:
    """The errors of the rates and the intervals' measures, in areas with a total and without."""
    input:
        records=lambda _: STUDIES["survey"].trials(),
    output:
        trials_csv="results/survey/trials.csv",
        table_md="results/survey/table.md",
        errors_png=report(
            "results/survey/errors.png",
            caption="../report/survey.rst",
            category="survey",
            labels={"Result": "errors.png"},
        ),
    log:
        "logs/survey/results.log",
    benchmark:
        "logs/survey/results.benchmark.tsv"
    localrule: True
    conda:
        "../../envs/environment.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        labels=lambda _: STUDIES["survey"].labels,
        code=code_digest("survey-results.py"),
    script:
        "../scripts/survey-results.py"


RESULTS["survey"] = [rules.survey_results]
