# The five ReGeN fits of `tsfoundry compare regen --out ranking`, sampled more widely. See docs/results/forecasting.md.
sources:
  - {generator: ranking/fits/regen/generators/cambridge_bldg_a, temperature: [0.6, 1.4]}
  - {generator: ranking/fits/regen/generators/m1_monthly, temperature: [0.6, 1.4]}
  - {generator: ranking/fits/regen/generators/nn5_daily, temperature: [0.6, 1.4]}
  - {generator: ranking/fits/regen/generators/pems_bay_26, temperature: [0.6, 1.4]}
  - {generator: ranking/fits/regen/generators/weather_phoenix, temperature: [0.6, 1.4]}
augmentations: {resample: 0.5, resample_stride: [0.2, 2]}
