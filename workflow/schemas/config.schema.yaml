$schema: https://json-schema.org/draft/2020-12/schema
description: The keys and values that config.yaml may contain. workflow/studies/config.py makes further checks.
type: object
additionalProperties: false
required: [methods, table_s1]
properties:
  sources:
    $ref: "#/$defs/list"
    items: {enum: [folder, openml, uci, package, github]}
  data_dir: {type: string, minLength: 1}
  methods:
    type: object
    propertyNames: {type: string, pattern: "^[A-Za-z0-9_]+$"}
    additionalProperties: {$ref: "#/$defs/method"}
  datasets: {$ref: "#/$defs/named", additionalProperties: {$ref: "#/$defs/dataset"}}
  designs: {$ref: "#/$defs/named", additionalProperties: {$ref: "#/$defs/design"}}
  studies: {$ref: "#/$defs/named", additionalProperties: {$ref: "#/$defs/study"}}
  table_s1: &table_s1
    type: object
    additionalProperties: false
    required: [datasets, ranges, bag_sizes, seeds, methods, bags, folds]
    properties:
      <<: &grid
        datasets: {$ref: "#/$defs/names"}
        ranges: {$ref: "#/$defs/ranges"}
        bag_sizes: {$ref: "#/$defs/sizes"}
        seeds: {$ref: "#/$defs/seeds"}
        methods: {$ref: "#/$defs/names"}
        folds: {$ref: "#/$defs/folds"}
      bags: {$ref: "#/$defs/by_dataset"}
  table_s1_long: *table_s1
  fixed_total:
    type: object
    additionalProperties: false
    required: [datasets, ranges, bag_sizes, seeds, methods, rows, folds]
    properties:
      <<: *grid
      rows: {$ref: "#/$defs/by_dataset"}
  beyond:
    type: object
    additionalProperties: false
    required: [datasets, ranges, bag_sizes, seeds, methods, bags, folds, differences]
    properties:
      <<: *grid
      bags: {$ref: "#/$defs/by_dataset"}
      differences: {$ref: "#/$defs/pairs"}
  natural:
    type: object
    additionalProperties: false
    required: [dataset, groupings, group_by, seeds, methods, folds, rank, simulations]
    properties:
      dataset: {type: string}
      groupings: {$ref: "#/$defs/names"}
      group_by:
        type: object
        propertyNames: {pattern: "^[A-Za-z0-9_]+$"}
        additionalProperties: {type: [array, integer], minimum: 1, minItems: 1}
      seeds: {$ref: "#/$defs/seeds"}
      methods: {$ref: "#/$defs/names"}
      folds: {$ref: "#/$defs/folds"}
      rank: {type: integer, minimum: 1}
      simulations: {type: integer, minimum: 1}
  theory:
    type: object
    additionalProperties: false
    required: [repeats, datasets, ranges, bag_sizes, seeds, methods, bags, folds]
    properties:
      <<: *grid
      bags: {$ref: "#/$defs/by_dataset"}
      repeats: {type: integer, minimum: 2}
  classes:
    type: object
    additionalProperties: false
    required: [datasets, bag_sizes, methods]
    properties:
      bag_sizes: {$ref: "#/$defs/sizes"}
      <<: &comparison
        datasets: {$ref: "#/$defs/names"}
        methods: {$ref: "#/$defs/names"}
        seeds: {$ref: "#/$defs/seeds"}
        metric: {$ref: "#/$defs/metric"}
        more_metrics: {type: array, items: {$ref: "#/$defs/metric"}}
        folds: {$ref: "#/$defs/folds"}
        test_fraction: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
        split: {enum: [drawn, common, shuffle_split]}
        rank: {$ref: "#/$defs/count"}
        differences: {$ref: "#/$defs/pairs"}
        table:
          type: object
          additionalProperties: false
          properties:
            columns: {enum: [method, design, dataset]}
            percent: {type: boolean}
            digits: {type: integer, minimum: 0, maximum: 6}
            booktabs: {type: boolean}
            marks: {type: boolean}
  mil:
    type: object
    additionalProperties: false
    required: [datasets, repeats, methods, folds, inner_folds, synthetic]
    properties:
      datasets: {$ref: "#/$defs/names"}
      repeats: {$ref: "#/$defs/by_dataset"}
      methods: {$ref: "#/$defs/names"}
      folds: {$ref: "#/$defs/folds"}
      inner_folds: {$ref: "#/$defs/folds"}
      synthetic:
        type: object
        additionalProperties: false
        required: [methods, bags, bag_size, witnesses, runs]
        properties:
          methods: {$ref: "#/$defs/names"}
          bags: {type: integer, minimum: 1}
          bag_size: {type: integer, minimum: 1}
          witnesses: {$ref: "#/$defs/sizes"}
          runs: {type: integer, minimum: 1}
  real_groups:
    type: object
    additionalProperties: false
    required: [groupings, group_by, seeds, methods, sample]
    properties:
      groupings: {$ref: "#/$defs/names"}
      group_by:
        $ref: "#/$defs/named"
        additionalProperties: {type: array, items: {type: string}, minItems: 2, maxItems: 2}
      seeds: {$ref: "#/$defs/seeds"}
      methods: {$ref: "#/$defs/names"}
      sample:
        type: object
        additionalProperties: false
        required: [above, rows]
        properties:
          above: {$ref: "#/$defs/count"}
          rows: {type: integer, minimum: 1000}  # 200 rows are labelled, and a subgroup needs at least 200 rows
  elections:
    type: object
    additionalProperties: false
    required: [years, methods]
    properties:
      years: {$ref: "#/$defs/names"}
      methods: {$ref: "#/$defs/names"}
  demographic:
    type: object
    additionalProperties: false
    required: [sources, methods]
    properties:
      sources: {$ref: "#/$defs/names"}
      methods: {$ref: "#/$defs/names"}
  survey:
    type: object
    additionalProperties: false
    required: [populations, designs, sample_size, responses, seeds, methods]
    properties:
      populations: {$ref: "#/$defs/names"}
      designs:
        $ref: "#/$defs/named"
        additionalProperties:
          type: object
          additionalProperties: false
          required: [dataset, area, group, chance]
          properties: {dataset: {type: string}, area: {type: string}, group: {type: string}, chance: {type: string}}
      sample_size: {$ref: "#/$defs/count"}
      responses: {$ref: "#/$defs/list", items: {type: number, exclusiveMinimum: 0}}
      seeds: {$ref: "#/$defs/seeds"}
      methods: {$ref: "#/$defs/names"}
  images:
    type: object
    additionalProperties: false
    required: [losses, bag_sizes, epochs, seeds, learning_rates, held_out_rows, training]
    properties:
      losses: {$ref: "#/$defs/names"}
      bag_sizes: {$ref: "#/$defs/list", items: {type: integer, minimum: 2}}
      epochs: {type: object, additionalProperties: {$ref: "#/$defs/count"}}
      seeds: {$ref: "#/$defs/seeds"}
      learning_rates: {$ref: "#/$defs/list", items: {type: number, exclusiveMinimum: 0}}
      held_out_rows: {$ref: "#/$defs/count"}
      training:
        type: object
        additionalProperties: false
        required: [batch_rows, channels, hidden_units, weight_decay, averaging]
        properties:
          batch_rows: {$ref: "#/$defs/count"}
          channels: {$ref: "#/$defs/count"}
          hidden_units: {$ref: "#/$defs/count"}
          weight_decay: {type: number, minimum: 0}
          averaging: {type: number, minimum: 0, exclusiveMaximum: 1}

$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
  names: {$ref: "#/$defs/list", items: {type: string}}
  ranges: {$ref: "#/$defs/list", items: {enum: [low, high]}}
  sizes: {$ref: "#/$defs/list", items: {type: integer, minimum: 1}}
  seeds: {$ref: "#/$defs/list", items: {type: integer, minimum: 0}}
  folds: {type: integer, minimum: 2}
  by_dataset: {type: object, additionalProperties: {type: integer, minimum: 1}}
  pairs: {type: array, items: {$ref: "#/$defs/names", minItems: 2, maxItems: 2}}
  named: {type: object, propertyNames: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_-]*$"}}
  count: {type: integer, minimum: 1}
  metric: {enum: [auc, accuracy, balanced_accuracy, f1, log_loss, f1_at_share]}
  dataset:
    # The descriptions from here on are error messages. Each is printed after the key that is at fault.
    description: give either `file` and `label`, or `openml`.
    type: object
    additionalProperties: false
    oneOf: [{required: [file, label]}, {required: [openml]}]
    properties:
      file: {type: string, minLength: 1}
      openml: {$ref: "#/$defs/count"}
      label: {type: string}
      title: {type: string, minLength: 1}
      positive: {type: [string, number, boolean, array], minItems: 1}
      ignore: {type: array, items: {type: string}}
      missing: {type: [string, number, array], items: {type: [string, number]}}
      category: {type: [string, array], items: {type: string}}
      number: {type: [string, array], items: {type: string}}
      decimal: {enum: [".", ","]}
      date_order: {enum: [dmy, mdy]}
      encoding: {type: string}
      columns: {type: string}
  design:
    description: give exactly one of the keys `shares`, `dirichlet`, `random`, `group_by`, `clusters` and `bag_file`.
    type: object
    additionalProperties: false
    oneOf:
      - required: [shares]
      - required: [dirichlet]
      - required: [random]
      - required: [group_by]
      - required: [clusters]
      - required: [bag_file]
    dependentRequired: {shares: [bags], dirichlet: [bags]}
    dependentSchemas:
      bags: {description: "`bags` needs `shares` or `dirichlet`.", anyOf: [{required: [shares]}, {required: [dirichlet]}]}
      size:
        description: "`size` needs `shares`, `dirichlet` or `group_by`."
        anyOf: [{required: [shares]}, {required: [dirichlet]}, {required: [group_by]}]
    properties:
      label: {type: [string, number], minLength: 1}
      dirichlet: {type: number, exclusiveMinimum: 0}
      shares: {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 0, maximum: 1}}
      bags: {$ref: "#/$defs/count"}
      size: {type: [integer, array], minimum: 1, minItems: 2, maxItems: 2, items: {$ref: "#/$defs/count"}}
      random: {$ref: "#/$defs/count"}
      group_by: {$ref: "#/$defs/names"}
      clusters: {$ref: "#/$defs/count"}
      bag_file: {type: string, minLength: 1}
  study:
    type: object
    additionalProperties: false
    required: [datasets, designs, methods]
    properties:
      <<: *comparison
      designs: {$ref: "#/$defs/names"}
      published: {type: string, minLength: 1}
  method:
    type: object
    additionalProperties: false
    required: [estimator]
    properties:
      label: {type: string}
      estimator: {type: string}
      settings: {type: object}
      grid: {type: object, additionalProperties: {$ref: "#/$defs/list"}}
      criterion: {enum: [corrected_risk, balanced_error, share_error]}
      target: {enum: [bag_shares, row_shares, row_labels]}
