"""Plots of results. Nothing else imports matplotlib, which is the extra `plot`."""
