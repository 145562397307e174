# The real series that ship in the package, credited in pretrain/bundled/README.md. None of them is a reference.
tasks:
  - {task: uk_demand/30min/short, folder: uk_demand.parquet, prediction_length: 48, windows: 20, seasonality: 48}
  - {task: uk_demand/30min/long, folder: uk_demand.parquet, prediction_length: 336, windows: 4, seasonality: 336}
  - {task: alaska_weather/h/short, folder: alaska_weather.parquet, prediction_length: 48, windows: 20}
  - {task: alaska_weather/h/long, folder: alaska_weather.parquet, prediction_length: 480, windows: 6}
  - {task: seattle_weather/D/short, folder: seattle_weather.parquet, prediction_length: 30, windows: 12}
  - {task: tourism/M/short, folder: tourism_monthly.parquet, prediction_length: 24, windows: 1}
  - {task: m3/Q/short, folder: m3_quarterly.parquet, prediction_length: 8, windows: 1}
  - {task: tourism/Y/short, folder: tourism_yearly.parquet, prediction_length: 4, windows: 1}
