"""The functions that a formula may hold: one row each, with derivative, error rule and spellings."""
