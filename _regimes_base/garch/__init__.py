"""The GJR-GARCH-t model, which forecasts of risk and simulated futures share."""
