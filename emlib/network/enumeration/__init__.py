"""The double description method, behind `elementary_modes`."""
