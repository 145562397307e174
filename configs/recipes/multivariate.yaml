# Every prior, with variates that depend on each other.
length: 1024
layout: multivariate
max_variates: 8
sources:
  - {generator: structural, weight: 0.3, name: structural-2, settings: {num_variates: 2}}
  - {generator: structural, weight: 0.3, name: structural-4, settings: {num_variates: 4}}
  - {generator: structural, weight: 0.2, name: structural-8, settings: {num_variates: 8}}
  - {generator: cauker, weight: 0.1}
  - {generator: lmcsynth, weight: 0.1}
augmentations: {gaps: 0.03}
